"""Settings, kept inside the vault."""
