"""Counting bytes and reuse for each agent and tool. Only numbers are kept, never content."""
