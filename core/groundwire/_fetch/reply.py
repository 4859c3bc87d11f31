"""From a fetcher's reply to a document, off the event loop."""

import asyncio
import time
import traceback
from functools import partial
from http import HTTPStatus

import attrs

from groundwire._base.clean import shorten
from groundwire._base.urls import host_of
from groundwire._contracts.reader import PartWanted, Readers
from groundwire._fetch.cached_page import PackedBody
from groundwire._fetch.parts import Parts
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._reader.signatures import CONTAINERS
from groundwire._reader.tidy import tidy
from groundwire._types.documents import Document, Download
from groundwire.errors import FetchError, HttpError, NeedsBrowser, UnreadablePage

_LONGEST_TITLE = 300
_BYTES_PER_TAG = 50
_STRIDE = 31  # A prime, so that a sample does not fall into step with repeated markup.
_MAY_BE_CHALLENGES = (403, 429, 503)
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action")
_ADVICE = {
    401: "The page needs a login.",
    403: "The site does not let this client in; try another source.",
    404: "Check the URL, or search for the page.",
    407: "That is the proxy, not the site: put its user name and password in the proxy variable.",
    410: "Search for a newer address.",
    429: "Try again later.",
}


async def read(
    download: Download,
    readers: Readers,
    threads: ThreadQuotas,
    deadline: float,
    parts: Parts | None = None,
    *,
    full: bool = False,
    for_page: bool = False,
) -> tuple[Document, PackedBody | None]:
    """Return the page's text and, if there is more, its body; or raise what came instead of the page.

    `deadline` is in the loop's time. `for_page` says that Markdown stands for a rendered page.
    """
    if any(download.headers.get(name) in ("challenge", "captcha") for name in _CHALLENGE_HEADERS):
        raise NeedsBrowser("The site says that it sent a bot challenge, not the page. Try another source.")
    quota = threads.workers if _is_for_worker(download, readers) else threads.for_size(_effort(download))
    until = time.monotonic() + deadline - asyncio.get_running_loop().time()
    is_success = 200 <= download.status < 300
    if is_success or (download.status in _MAY_BE_CHALLENGES and download.body):
        try:
            parts = parts or Parts({})
            job = partial(_read, download, readers, until, parts, full, for_page)
            while isinstance(reading := await quota.run(job), str):
                await parts.load(reading)
        except FetchError as error:
            # The worker's frames hold the parsed tree, in a cycle that would wait for the collector.
            traceback.clear_frames(error.__traceback__)
            if is_success or isinstance(error, NeedsBrowser):
                raise
        else:
            if is_success:
                return reading
    raise _http_error(download)


def _is_for_worker(download: Download, readers: Readers) -> bool:
    label = download.headers.get("content-type", "").partition(";")[0].strip().lower()
    return download.body.startswith(CONTAINERS) or readers.is_isolated(label)


def _effort(download: Download) -> int:
    """Return the size of a page of prose that would be as much work to read."""
    tags = download.body[:1_000_000:_STRIDE].count(b"<") * _STRIDE
    return download.size + _BYTES_PER_TAG * tags


def _read(
    download: Download, readers: Readers, deadline: float, parts: Parts, full: bool, for_page: bool
) -> tuple[Document, PackedBody | None] | str:
    """Return the reading, or the URL of a part that it needs first."""
    if download.document:
        document = attrs.evolve(tidy(download.document), abridged=False)
        if not document.content:
            raise UnreadablePage("The page is empty.")
    else:
        try:
            document = readers.read(
                download.body,
                download.url,
                content_type=download.headers.get("content-type", ""),
                status=download.status,
                deadline=deadline,
                full=full,
                part=parts.find,
            )
        except PartWanted as wanted:
            return str(wanted)
    if for_page and not document.abridged:
        from groundwire._reader.html.raw_html import without_hidden_html

        document = tidy(
            Document(
                content=without_hidden_html(document.content),
                title=document.title,
                published_at=document.published_at,
                note=document.note,
            )
        )
        if not document.content:
            raise UnreadablePage("The page is empty.")
    body = PackedBody.of(download, parts.got) if document.abridged else None
    return attrs.evolve(document, title=shorten(document.title, _LONGEST_TITLE)), body


def _http_error(download: Download) -> HttpError:
    # Nothing that the site wrote is quoted: an error is not fenced as untrusted.
    status = download.status
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    advice = _ADVICE.get(
        status, "Try again later, or another source." if status >= 500 else "Try another source."
    )
    return HttpError(f"{host_of(download.url)} answered HTTP {status}{phrase}. {advice}", status)
