"""For a plugin that holds locks or files on threads of its own."""

from groundwire.runtime.forking import during_fork

__all__ = ["during_fork"]
