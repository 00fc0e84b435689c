"""What each page asks of the vault."""
