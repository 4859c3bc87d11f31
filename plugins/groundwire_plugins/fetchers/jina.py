"""Jina Reader: https://github.com/jina-ai/reader"""

import re

from groundwire import Document, NeedsBrowser, Outage
from groundwire.plugin import Context, Download, PageRequest, ServiceSettings, dig, parse_date
from groundwire_plugins.fetchers.services import PageService, text_at, unless_wall

_USD_PER_TOKEN = 0.05 / 1e6
_USUAL_TOKENS = 10_000
_TARGET_STATUS = re.compile(r"^Target URL returned error (\d{3})", re.MULTILINE)
_PDF = re.compile(r"\.pdf\b|/pdf/", re.IGNORECASE)

# Jina gives these warnings for short pages only, most of which are whole. With each goes the markup that it
# stands for, and what to say if the page turns out to have something to read.
_DOUBTS = {
    "captcha": (
        '<script src="captcha.js"></script>',
        "The page has a CAPTCHA, which may keep some of it back.",
    ),
    "not yet fully loaded": (
        '<script src="app.js"></script><div id="app"></div>',
        "The page had not finished loading, so some of it may be missing.",
    ),
    "contains iframe": ("", "What the page shows in frames is missing."),
    "contains shadow dom": ("", "What the page shows in web components is missing."),
}


class Jina(PageService[ServiceSettings]):
    base_url = "https://r.jina.ai"
    wait_field = "retryAfter"

    def __init__(self, context: Context[ServiceSettings]) -> None:
        super().__init__(context)
        keyed = self.settings.api_key is not None
        self.rate_per_second = (500 if keyed else 20) / 60
        self.usd_per_call = _USUAL_TOKENS * _USD_PER_TOKEN if keyed else 0.0

    async def fetch(self, request: PageRequest) -> Download:
        headers = {"X-Retain-Images": "none"}
        if self.settings.api_key:
            headers["Authorization"] = f"Bearer {self.settings.api_key}"
        if request.fresh:
            headers["X-No-Cache"] = "true"
        body = await self.request("/", json={"url": request.url}, headers=headers)
        if not isinstance(dig(body, "data"), dict):
            raise Outage("answered without a page; check its base_url and any proxy")
        content, title, url, warning, date = (
            text_at(body["data"], name) for name in ("content", "title", "url", "warning", "publishedTime")
        )
        # A site's error page comes back as a success, with a line in `warning`.
        failed, url = _TARGET_STATUS.search(warning), url or request.url
        doubts = [doubt for words, doubt in _DOUBTS.items() if words in warning.lower()]
        if doubts and not content.strip() and not failed:
            raise NeedsBrowser("The page has no content until its JavaScript runs. Try another source.")
        # These are dates of modification: a PDF's own, or the Last-Modified of a page that states no date.
        is_modified = date.endswith(" GMT") or dig(body, "data.numPages") or _PDF.search(url)
        tokens = dig(body, "data.usage.tokens")
        download = Download(
            url=url,
            status=int(failed[1]) if failed else 200,
            headers={"cache-control": "no-cache"} if "not yet fully loaded" in warning else {},
            document=Document(
                content=content,
                title=title,
                published_at=None if is_modified else parse_date(date),
                note=" ".join(note for _, note in doubts) or None,
            ),
            usd=tokens * _USD_PER_TOKEN if self.settings.api_key and isinstance(tokens, int) else None,
        )
        return await unless_wall(download, "".join(markup for markup, _ in doubts))
