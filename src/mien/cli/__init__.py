"""The `mien` command."""

from mien.cli.run import console, main

__all__ = ["console", "main"]
