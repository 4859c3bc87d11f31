"""Show JSON as its author wrote it, so that no number is rounded and no depth is a problem."""

import re

import msgspec

from groundwire import Document
from groundwire.plugin import Body, Reader
from groundwire_plugins.readers.feeds import read_json_feed

# The first branch steps over an escaped backslash, after which "u" begins no escape.
_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
# Inside a string the quote would have to be escaped, so this matches only between two objects.
_BETWEEN_RECORDS = re.compile(r'\}, ?(?=\{"\w)')


class Json(Reader):
    def read(self, body: Body) -> Document:
        """Return a feed as Markdown, and other JSON with letters for escapes and a line for each record."""
        if "jsonfeed.org" in body.text and (feed := read_json_feed(body.text, body.url, body.deadline)):
            return feed
        return Document(content=_BETWEEN_RECORDS.sub("},\n", _ESCAPES.sub(_letters, body.text)))


def _letters(escapes: re.Match[str]) -> str:
    if escapes[0] == "\\\\":
        return escapes[0]
    try:
        return msgspec.json.decode(f'"{escapes[0]}"', type=str)
    except msgspec.DecodeError:  # Half of a surrogate pair.
        return escapes[0]
