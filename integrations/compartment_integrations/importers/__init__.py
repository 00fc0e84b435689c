"""Readers for the files that people bring from other tools."""
