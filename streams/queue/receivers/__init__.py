"""The review tools that queue changes are delivered to."""
