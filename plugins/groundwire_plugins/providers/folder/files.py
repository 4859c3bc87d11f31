"""Which files a folder offers, and the only way in which they are opened."""

import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from groundwire import ConfigError, TooLarge
from groundwire_plugins.providers.folder.ignoring import Ignores, as_folder, holds_dependencies

_HIDDEN = (".", "~$")  # Office keeps a lock under the second beside each open file.
_MOST_BYTES = 50_000_000
_SECOND = 1_000_000_000
# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class FileStamp(NamedTuple):
    """What changes when a file does."""

    size: int
    modified: int
    changed: int

    def is_settled(self) -> bool:
        """Say whether another edit would change the stamp; within one tick of the clock it might not."""
        tick = 2 * _SECOND if self.modified % _SECOND == 0 else _SECOND // 50
        return abs(time.time_ns() - self.changed) > tick


class Listing(NamedTuple):
    """A folder's files by their paths within it, and why any folders could not be listed."""

    files: dict[str, FileStamp]
    problems: dict[str, str]


def list_files(root: Path, suffixes: Iterable[str], only: Collection[str] | None = None) -> Listing:
    """Walk the folder, passing over what is hidden, ignored, linked or of another type.

    With `only`, go no further than is needed to tell which of those paths are listed.
    """
    wanted = only and {name[: end.end()] for name in only for end in re.finditer(r"/|\Z", name)}
    listing, top, endings = Listing({}, {}), as_folder(root), tuple(suffixes)
    waiting: list[tuple[str, Ignores | None]] = [("", None)]
    while waiting:
        prefix, outer = waiting.pop()
        try:
            with os.scandir(top + prefix) as scan:
                entries = {entry.name: entry for entry in scan}
            if prefix and holds_dependencies(prefix[:-1].rpartition("/")[2], entries):
                continue
            ignores = (outer or Ignores.above(root)).inside(top + prefix, entries)
            for name, entry in entries.items():
                is_folder = entry.is_dir(follow_symlinks=False)
                if name.startswith(_HIDDEN) or not (is_folder or name.lower().endswith(endings)):
                    continue
                path = f"{prefix}{name}/" if is_folder else prefix + name
                if (wanted is not None and path not in wanted) or ignores.hides(top + path):
                    continue
                if is_folder:
                    waiting.append((path, ignores))
                elif stamp := _stamp(entry):
                    listing.files[path] = stamp
        except OSError as error:
            if not prefix:
                raise _unusable(root, error) from None
            listing.problems[prefix] = error.strerror or str(error)
    return listing


def _unusable(root: Path, error: OSError) -> ConfigError:
    reasons = {FileNotFoundError: "does not exist", NotADirectoryError: "is not a folder"}
    reason = reasons.get(type(error), f"cannot be read ({error.strerror}: {error.filename})")
    return ConfigError(f"The folder to search, {root}, {reason}. Check --folder or providers.folder.path.")


def _stamp(entry: os.DirEntry[str]) -> FileStamp | None:
    try:
        status = entry.stat(follow_symlinks=False)
    except FileNotFoundError:
        return None
    return (
        FileStamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if stat.S_ISREG(status.st_mode)
        else None
    )


def name_in(root: Path, suffixes: Iterable[str], url: str) -> str | None:
    """Return the path within the folder that a URL spells, if a walk lists it under just that spelling."""
    inside = unquote_to_bytes(root.as_uri().removesuffix("/") + "/")
    spelt = unquote_to_bytes(url.partition("#")[0].encode(errors="replace"))
    if not spelt.startswith(inside):
        return None
    name = os.fsdecode(spelt.removeprefix(inside))
    return name if name in list_files(root, suffixes, [name]).files else None


def read_file(root: Path, name: str) -> bytes | None:
    """Return a regular file's bytes; None if it is anything else, or a link leads to it."""
    path = root / name
    if not _is_unlinked(path) or not stat.S_ISREG(path.lstat().st_mode):
        return None
    with open(path, "rb", opener=lambda path, flags: os.open(path, flags | _FLAGS)) as file:
        # Checked again, since a link may have been put in the way meanwhile.
        status = os.fstat(file.fileno())
        if not (
            stat.S_ISREG(status.st_mode) and _is_unlinked(path) and os.path.samestat(status, path.lstat())
        ):
            return None
        if status.st_size > _MOST_BYTES:
            raise TooLarge(f"The file is larger than {_MOST_BYTES // 1_000_000} MB.")
        return file.read(status.st_size)


def media_type(name: str, suffixes: Mapping[str, str]) -> str:
    """Return the type of a listed file."""
    return next(kind for suffix, kind in suffixes.items() if name.lower().endswith(suffix))


def _is_unlinked(path: Path) -> bool:
    return Path(os.path.realpath(path)) == path
