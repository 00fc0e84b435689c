"""Memories: atomic, dated, expiring facts and opinions."""
