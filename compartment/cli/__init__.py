"""The command line: one module for each group of commands."""

from compartment.cli.root import main

__all__ = ["main"]
