"""The `groundwire` command."""

from groundwire_cli.app import main

__all__ = ["main"]
