"""The moderation queue: each post's state, the worker that keeps it, and delivery."""
