"""Finds the fact-checks that cover a post, and reads the post's stance on them."""
