"""Reading a site's markup and data, in which anything may be absent or of another type than last year."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from turbohtml import Document as Tree, Element

from groundwire.plugin import dig


def words(node: Tree | Element | None, selector: str) -> str:
    """Return the text of the first match, on one line."""
    found = node.select_one(selector) if node is not None else None
    return " ".join(found.text.split()) if found is not None else ""


def attribute(node: Tree | Element | None, selector: str, name: str) -> str:
    """Return an attribute of the first match."""
    found = node.select_one(selector) if node is not None else None
    return found.attr(name) or "" if found is not None else ""


def load(text: str | bytes | None, start: int = 0) -> Any:
    """Return the JSON value that begins at a place, or None."""
    text = text.decode(errors="replace") if isinstance(text, bytes) else text or ""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text[start:].lstrip())[0]
    except (ValueError, RecursionError):
        return None


def field(data: Any, path: str) -> str:
    """Return the string or the whole number at a dotted path, as text."""
    return str(value) if type(value := dig(data, path)) in (str, int) else ""


def rows(data: Any, path: str) -> list[Any]:
    """Return the list at a dotted path."""
    return value if isinstance(value := dig(data, path), list) else []


def count(text: str | None) -> int:
    """Return the first number in a text such as "1,204 hidden items", or 0."""
    found = re.search(r"\d{1,9}", (text or "").replace(",", ""))
    return int(found[0]) if found else 0


def on_site(page_url: str, link: str) -> str:
    """Return a link's path and query on the page's own host, so that no page sends a request elsewhere."""
    page, path = urlsplit(page_url), re.sub(r"^(?:https?:)?//[^/?]*", "", link)
    return f"{page.scheme}://{page.netloc}/{path.lstrip('/')}"
