"""The `mien` command."""

from mien.cli.run import main

__all__ = ["main"]
