"""Check-worthiness: whether a text holds a claim that is worth checking."""
