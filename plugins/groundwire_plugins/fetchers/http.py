"""A plain HTTP request, which prefers the site's own Markdown."""

import re

from groundwire.plugin import Download, Fetcher, PageRequest, ServiceSettings

_MARKDOWN_FIRST = "text/markdown,text/html;q=0.9,application/xhtml+xml;q=0.9,*/*;q=0.8"
_HTML = "text/html,application/xhtml+xml,*/*;q=0.8"
_SITE_INDEX = re.compile(r"\bllms(?:-\w+)?\.txt")


class Http(Fetcher[ServiceSettings]):
    async def fetch(self, request: PageRequest) -> Download:
        if not request.as_html:
            reply = await request.gate.get(request.url, {"Accept": _MARKDOWN_FIRST})
            if not _lacks_markdown(reply, request.url):
                return reply
        return await request.gate.get(request.url, {"Accept": _HTML})


def _lacks_markdown(reply: Download, url: str) -> bool:
    """Asked for Markdown that they do not have, some sites fail, and some send their index."""
    headers = reply.headers
    is_markdown = "markdown" in headers.get("content-type", "")
    if reply.status in (404, 500):
        return is_markdown or "accept" in headers.get("vary", "").lower().replace(" ", "").split(",")
    if reply.status == 406 or (reply.status == 200 and is_markdown and not reply.body):
        return True
    return bool(_SITE_INDEX.search(f"{reply.url} {headers.get('content-location')}")) and "llms" not in url
