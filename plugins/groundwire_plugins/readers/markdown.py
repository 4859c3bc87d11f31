"""Markdown and plain text, with the title and the date that they state."""

import re

from groundwire import Document
from groundwire.plugin import Body, Reader, parse_date, without_links

_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n(?=(?:\s|#[^\n]*+)*+[\w-]++ *[:=])(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S
)
_FIELD = re.compile(r"^(title|date)[ \t]*[:=][ \t]*(?:[>|]-?\n)?(.+)", re.M | re.I)
_FENCE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.M | re.S)
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(\S.*)|^(\S.*)\n(?:===+|---+)[ \t]*$", re.M)
_TITLE_WITHIN = 20_000


class Markdown(Reader):
    def read(self, body: Body) -> Document:
        return read_markdown(body.text)


class PlainText(Reader):
    """Also XML that is no feed. A text with front matter is Markdown."""

    def read(self, body: Body) -> Document:
        return read_markdown(body.text) if body.text.startswith("---\n") else Document(content=body.text)


def read_markdown(text: str) -> Document:
    """Return the text without its front matter, titled by that or by its first heading."""
    front = _FRONT_MATTER.match(text)
    fields = {name.lower(): _unquoted(value) for name, value in _FIELD.findall(front[2])} if front else {}
    content = text[front.end() :] if front and text[front.end() :].strip() else text
    return Document(
        content=content,
        title=fields.get("title") or _first_heading(content),
        published_at=parse_date(fields.get("date")),
        visible_text=text if front else None,
    )


def _unquoted(value: str) -> str:
    value = value.strip()
    quote = value[:1]
    if quote in ("'", '"') and value.endswith(quote):
        return value[1:-1].replace("''" if quote == "'" else '\\"', quote)
    return value


def _first_heading(content: str) -> str:
    heading = _HEADING.search(_FENCE.sub("", content[:_TITLE_WITHIN]))
    title = without_links(heading[1] or heading[2]) if heading else ""
    bare = title.rstrip().rstrip("#")
    return (bare if bare.endswith(" ") else title).replace("`", "").strip("* ")
