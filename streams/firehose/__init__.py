"""Keeps a platform's live stream flowing into the posts topic."""
