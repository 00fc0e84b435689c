"""Backing up, verifying, salvaging and merging vaults, and reading their audit log."""
