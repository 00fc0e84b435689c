"""The keeper: the one process that holds the key of an unlocked vault, and the way to talk to it."""
