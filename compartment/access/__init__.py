"""Tokens, which confine an agent to some namespaces."""
