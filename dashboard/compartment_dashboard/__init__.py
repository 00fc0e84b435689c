"""A read-only web view of the vault. It uses only the public API."""
