"""Backing up, verifying and salvaging a vault, and reading its audit log."""
