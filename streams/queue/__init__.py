"""The Faust app that turns labels and decisions into the moderation queue."""
