"""Reads topics without joining a consumer group."""
