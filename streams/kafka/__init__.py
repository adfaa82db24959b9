"""Kafka's clients and records, the workers' loop, and reading and sending."""
