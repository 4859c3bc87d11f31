"""Which files are not the user's own: those that ignore files name, and installed dependencies."""

# Unlike those of `Path`, these functions do not raise where there is no home or no right to look.
# ruff: noqa: PTH110, PTH111, PTH113

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

# The later one wins.
_IGNORE_FILES = (".gitignore", ".ignore")

_DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", "bower_components", "jspm_packages", "site-packages", "dist-packages", "__pypackages__"}
)
# A virtual environment, a conda environment, and a tool's cache such as Cargo's `target`.
_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
# These names are also ordinary words, so they count only with what Go, Composer, Bundler or CocoaPods leave.
_MARKERS_BY_NAME = {"vendor": {"modules.txt", "autoload.php", "bundle"}, "Pods": {"Manifest.lock"}}

_EXCLUDES_FILE = re.compile(r'^\s*excludesfile\s*=\s*"?([^"\n]*[^"\s])', re.I | re.M)
_CASE = re.I if sys.platform in ("darwin", "win32") else re.NOFLAG
_ANY_NAME = "\0"


class _IgnoreFile(NamedTuple):
    """One ignore file's lines, and the folder from which they count."""

    base: str
    lines: tuple[str, ...]


class Ignores:
    """The rules in force in one folder. Paths are absolute, and those of folders end in a slash."""

    def __init__(self, sources: tuple[_IgnoreFile, ...] = ()) -> None:
        self._sources = sources
        self._judges = [(len(base), _judge(lines)) for base, lines in reversed(sources) if lines]

    @classmethod
    def above(cls, root: Path) -> "Ignores":
        """Return the rules that reach the root from the rest of its repository.

        The user named the root, so a rule that hides all of it is set aside. The others still hold.
        """
        chain = [root, *root.parents]
        top = next((place for place, folder in enumerate(chain) if os.path.exists(folder / ".git")), 0)
        rules, is_ignored = cls(), False
        for place in range(top, 0, -1):
            rules = rules.inside(as_folder(chain[place]), (".git", *_IGNORE_FILES))
            is_ignored = is_ignored or rules.hides(as_folder(chain[place - 1]))
        return cls(tuple(_sparing(source, as_folder(root), is_ignored) for source in rules._sources))

    def inside(self, folder: str, names: Collection[str]) -> "Ignores":
        """Add the rules of a folder that holds these names. Raise `OSError` if they cannot be read."""
        paths = [*_exclude_files(Path(folder, ".git"))] if ".git" in names else []
        paths += [Path(folder, name) for name in _IGNORE_FILES if name in names]
        added = tuple(_IgnoreFile(folder, tuple(text.split("\n"))) for path in paths if (text := _text(path)))
        return Ignores(self._sources + added) if added else self

    def hides(self, path: str) -> bool:
        for start, judge in self._judges:
            if (verdict := judge(path[start:])) is not None:
                return verdict
        return False


def as_folder(path: Path) -> str:
    return path.as_posix().removesuffix("/") + "/"


def holds_dependencies(name: str, names: Collection[str]) -> bool:
    """Say whether a package manager made the folder of this name, given the names in it."""
    markers = _MARKERS.union(_MARKERS_BY_NAME.get(name, ()))
    return name in _DEPENDENCY_FOLDERS or any(marker in names for marker in markers)


def _sparing(source: _IgnoreFile, root: str, is_ignored: bool) -> _IgnoreFile:
    inner = root.removeprefix(source.base)
    # `data/*` is the usual way to ignore a folder but for its `.gitkeep`. With other exceptions it is a list.
    excepts = re.compile(rf"!/?({re.escape(inner)}(?!\.)|(\*\*/)?\*)")
    is_list = any(map(excepts.match, source.lines))

    def hides_all(line: str) -> bool:
        if not is_ignored:
            return not is_list and line.strip().lstrip("/") in (f"{inner}*", f"{inner}**")
        judge = _judge((line,))
        return any(judge(inner + name) for name in (_ANY_NAME, f"{_ANY_NAME}/", f"{_ANY_NAME}/{_ANY_NAME}"))

    return _IgnoreFile(
        source.base, tuple(line for line in source.lines if "*" not in line or not hides_all(line))
    )


def _exclude_files(git: Path) -> Iterator[Path]:
    """Yield the user's own list and then the repository's."""
    top = git.parent
    if not git.exists():
        return
    if link := _text(git).partition("gitdir:")[2].strip():  # A worktree or a submodule.
        git = top / link
        git /= _text(git / "commondir").strip()
    home = Path(os.path.expanduser("~"))
    user = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    own = user / "ignore"
    for config in (user / "config", home / ".gitconfig", git / "config"):
        for name in _EXCLUDES_FILE.findall(_text(config)):
            own = top / os.path.expanduser(name)
    yield own
    yield git / "info" / "exclude"


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "surrogateescape") if os.path.isfile(path) else ""


@lru_cache(maxsize=1024)
def _judge(lines: tuple[str, ...]) -> Callable[[str], bool | None]:
    """Return a function that says whether the last line to match a path ignores it; None if none matches.

    A `GitIgnoreSpec` lets a pattern match all that is under a folder too. Git asks about each folder on
    the way down, which is what nested files and negation need, so here a pattern must match to the end.
    """
    runs = [
        (ignores, re.compile(f"(?:{'|'.join(regex for _, regex in run)})\\Z", re.S | _CASE).match)
        for ignores, run in groupby(_patterns(lines), key=lambda pattern: pattern[0])
    ]

    # Every search asks about every file again.
    @lru_cache(maxsize=1 << 17)
    def judge(path: str) -> bool | None:
        return next((ignores for ignores, matches in reversed(runs) if matches(path)), None)

    return judge


def _patterns(lines: tuple[str, ...]) -> Iterator[tuple[bool, str]]:
    for line in lines:
        with suppress(ValueError, re.error):  # Git passes over a pattern that it cannot read.
            to_the_end = re.sub(r"/\*\*(/?) *$", r"/**/*\1", line)
            for pattern in GitIgnoreSpec.from_lines([to_the_end], backend="simple").patterns:
                if pattern.include is not None and pattern.regex:
                    regex = re.sub(r"\(\?P<\w+>", "(?:", pattern.regex.pattern)
                    yield pattern.include, regex if regex.startswith("^") else f".*{regex}"
