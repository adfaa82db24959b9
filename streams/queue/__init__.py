"""The moderation queue: each post's state, claims, erasure, the worker that keeps them, and delivery."""
