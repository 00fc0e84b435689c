"""Making copies of a vault the same."""
