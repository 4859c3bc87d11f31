"""The `folder` provider."""

from groundwire_plugins.providers.folder.provider import Folder

__all__ = ["Folder"]
