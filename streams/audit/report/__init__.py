"""The figures of a period, for a manager or a regulator."""
