"""Builds the workers, the local stack and the model that Triton hosts from the settings."""
