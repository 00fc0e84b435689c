"""Namespaces as wholes: which there are, and erasing one."""
