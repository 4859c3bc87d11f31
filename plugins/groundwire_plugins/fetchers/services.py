"""What the fetchers that hand a URL to a service share."""

import asyncio
from html import escape
from typing import Any, ClassVar, TypeVar

from groundwire import Unreachable, read_document
from groundwire.plugin import Download, Fetcher, ServiceSettings, dig

S = TypeVar("S", bound=ServiceSettings)

_LONGEST_WALL = 3000


class PageService(Fetcher[S]):
    third_party: ClassVar[bool] = True

    def no_page(self, why: str = "") -> Unreachable:
        """`why` is in our words: the service's may be the site's, and an error is not fenced as untrusted."""
        return Unreachable(f"{self.context.name} could not get the page{why and ': '}{why}.")


def text_at(body: Any, path: str) -> str:
    """Return the text at a dotted path, or the first of several."""
    value = dig(body, path)
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, str) else ""


async def unless_wall(download: Download, signs: str = "") -> Download:
    """Raise if the text is a challenge, a login form or "Loading...", which services pass on as the page.

    The reader knows those, so it is shown a short text as HTML, with any markup that the service told of.
    """
    page = download.document
    if page and page.content.strip() and len(page.content) <= _LONGEST_WALL and "```" not in page.content:
        lines = (
            f"<h1>{escape(line.lstrip('# '))}</h1>" if line.startswith("#") else f"<p>{escape(line)}</p>"
            for line in page.content.splitlines()
        )
        html = f"<title>{escape(page.title)}</title><script></script><body>{signs}{''.join(lines)}"
        body, kind = html.encode(errors="replace"), "text/html; charset=utf-8"
        await asyncio.to_thread(read_document, body, download.url, content_type=kind, status=download.status)
    return download
