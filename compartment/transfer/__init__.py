"""The ways in and out of a vault."""
