"""The part of a reference manual that is about a function or a setting.

Such a page says "New in version 3.8" or "The default is 5" many times, and only the place tells of what.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from groundwire._text.blocks import split_blocks

_RECENT_TEXTS = 8

_PATH = re.compile(
    r"(?<![\w./@#=&?-])(?P<owner>(?:[A-Za-z_]\w*+(?:\.|::))*+)(?P<name>[A-Za-z_]\w*+)(?P<call>\(\))?",
    re.ASCII,
)
_SIGNATURE = re.compile(
    r"[ >*`-]*+(?:[a-z]{2,12}+ (?=\w)){0,3}(?P<owner>(?:\w++(?:\.|::))*+)(?P<name>\w++)"
    r"(?:(?:<[^(\n]*+)?(?P<call>`? ?\()[^\n]{0,1000}+(?<![.,!?。])|[*`]*+ *+)"
)


def absent_identifiers(claim: str, text: str) -> list[str]:
    """Return what the claim writes as code, such as `get_name` or `close()`, and the text never does."""
    names = [path["name"] for path in _PATH.finditer(claim) if _is_code(path)]
    return [name for name in names if not re.search(_whole_word(name), text, re.IGNORECASE)]


def part_about(claim: str, text: str) -> str:
    """Return the entries of the claim's identifiers and the other lines that name them.

    A text that is no list of entries is returned whole.
    """
    paths = [path for path in _PATH.finditer(claim) if path["owner"] or _is_code(path)]
    if not paths:
        return text
    named = re.compile("|".join(_whole_word(path["name"]) for path in paths))
    lines = _titled_lines(text)
    entries = {title for title, is_entry, _ in lines if is_entry}
    if not any(map(named.search, entries)) and not (len(entries) > 1 and any(map(_is_code, paths))):
        return text
    # In prose, "cancelled" is only a word. And an example's numbers are no rivals of the claim's.
    mentioned = re.compile(
        rf"(?:{named.pattern})[(`]|(?<![A-Za-z0-9])(?=[A-Za-z0-9]*+\\?_)(?:{named.pattern})"
    )
    figures = re.findall(r"\d++(?:\.\d++)*+", claim)
    about = (
        line
        for title, _, line in lines
        if (named.search(title) or mentioned.search(line))
        and ("\n" not in line or any(figure in line for figure in figures))
    )
    return "\n".join(about) or text


@lru_cache(maxsize=_RECENT_TEXTS)
def _titled_lines(text: str) -> tuple[tuple[str, bool, str], ...]:
    """An answer makes many claims about each of a few texts."""
    return tuple(_lines_by_title(text))


def _lines_by_title(text: str) -> Iterator[tuple[str, bool, str]]:
    """Yield the name or heading above each line or listing, whether that opens an entry, and the line."""
    title, is_entry = "", False
    for block in split_blocks(text):
        written = text[block.start : block.end]
        if block.kind == "heading":
            title, is_entry = written, False
        for line in [written] if block.kind == "code" else written.split("\n"):
            signature = block.kind == "prose" and _SIGNATURE.fullmatch(line.replace("\\_", "_"))
            if signature and (signature["owner"] or "_" in signature["name"] or _is_call(signature)):
                title, is_entry = signature["name"], True
            yield title, is_entry, line


def _is_call(signature: re.Match[str]) -> bool:
    """Tell `close()` and "`port` (`integer`)" from "Paris (France)"."""
    return signature["call"] not in (None, " (")


def _is_code(path: re.Match[str]) -> bool:
    return bool(path["call"]) or "_" in path["name"].strip("_")


def _whole_word(name: str) -> str:
    return r"(?a:(?<!\w)" + name.replace("_", r"\\?_") + r"(?!\\?\w))"
