"""MMIDR: a teacher explains labelled posts, and a small student learns to do the same."""
