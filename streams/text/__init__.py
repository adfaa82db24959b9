"""Text handling that every package shares."""
