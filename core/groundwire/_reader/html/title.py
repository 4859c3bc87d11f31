"""Find a page's title, without the name of its site."""

import re
from itertools import islice
from urllib.parse import urlsplit

from groundwire._base.clean import plain_line, shorten
from groundwire._reader.html.metadata import Metadata
from groundwire._reader.html.tree import Element

_SEPARATOR = re.compile(r"( (?:[-–—|·•»«›/~]|::|--) |\s?[|｜]\s?)")
_NOT_LETTERS = re.compile(r"[\W_]+")
_MAX_TITLE = 300
_MAX_HEADINGS = 12


def find_title(body: Element, metadata: Metadata, url: str) -> str:
    """Prefer the heading that the metadata confirms, then the metadata, then the first heading."""
    tags = metadata.tags
    stated = [
        _line(each) for each in (tags.get("og:title"), metadata.title, tags.get("twitter:title")) if each
    ]
    site = _site_names(metadata, url)
    titles = [title for each in stated if (title := _without_site(each, site))]
    headings = [line for line in _headings(body, "h1") if _letters(line) not in site]
    for heading in headings:
        if any(_agree(heading, title) for title in titles):
            return heading
    for heading in _headings(body, "h2") if titles else ():
        if any(
            len(heading) * 2 > len(title) and _letters(title).startswith(_letters(heading))
            for title in titles
        ):
            return heading
    return next(filter(None, (*titles, *headings, *stated)), "")


def _line(text: str) -> str:
    return shorten(plain_line(text[: 10 * _MAX_TITLE]), _MAX_TITLE)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.lower())


def _heading_text(heading: Element) -> str:
    text = heading.to_text()
    for button in islice(heading.iter_elements("button"), 2):
        text = text.removesuffix(button.to_text()) or text
    return text


def _headings(body: Element, tag: str) -> list[str]:
    texts = (_heading_text(heading) for heading in islice(body.iter_elements(tag), _MAX_HEADINGS))
    return [line for text in texts if (line := _line(text).rstrip("¶ \uf0c1").removesuffix(" #"))]


def _site_names(metadata: Metadata, url: str) -> set[str]:
    try:
        labels = (urlsplit(url).hostname or "").removeprefix("www.").split(".")
    except ValueError:
        labels = []
    names = (metadata.tags.get("og:site_name", ""), "".join(labels), *labels[:-1])
    return set(map(_letters, names))


def _without_site(title: str, site: set[str]) -> str:
    parts = _SEPARATOR.split(title)  # text and separators in turn
    if parts and _letters(parts[-1]) in site:
        del parts[-2:]
    if parts and _letters(parts[0]) in site:
        del parts[:2]
    return "".join(parts)


def _agree(heading: str, title: str) -> bool:
    """Whether the heading is the title's first or longest part, or shares most of its words."""
    letters, parts = _letters(heading), _SEPARATOR.split(title)[::2]
    if letters in (_letters(parts[0]), _letters(max(parts, key=len))):
        return len(heading) * 4 > len(title) or letters == _letters(parts[0])
    ours, theirs = (set(_NOT_LETTERS.split(text.lower())) - {""} for text in (heading, title))
    return (
        len(ours) > 1
        and letters != _letters(parts[-1])
        and len(ours & theirs) * 2 >= min(len(ours), len(theirs))
    )
