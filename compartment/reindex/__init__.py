"""Rebuilding what search relies on, and moving a vault to another model."""
