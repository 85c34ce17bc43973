"""The `openbook` command: a thin shell over the facade."""

from openbook.cli.main import main

__all__ = ["main"]
