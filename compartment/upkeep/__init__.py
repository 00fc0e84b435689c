"""Upkeep: added tags, splitting, overlapping opinions and reference packs."""
