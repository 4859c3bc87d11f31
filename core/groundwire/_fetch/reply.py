"""From a fetcher's reply to a document, off the event loop."""

import asyncio
import time
import traceback
from functools import partial
from http import HTTPStatus

import attrs

from groundwire._base.clean import one_line, shorten, strip_invisible
from groundwire._base.urls import host_of
from groundwire._fetch.cached_page import PackedBody
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._types.results import Document, Download
from groundwire.errors import FetchError, GroundwireError, HttpError, NeedsBrowser, TooLarge, UnreadablePage

_LONGEST_TITLE = 300
_BYTES_PER_TAG = 50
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
    download: Download, threads: ThreadQuotas, deadline: float, *, full: bool = False
) -> tuple[Document, PackedBody | None]:
    """Return the page's text and, if there is more, its body; or raise what came instead of the page.

    `deadline` is in the loop's time.
    """
    if any(download.headers.get(name) in ("challenge", "captcha") for name in _CHALLENGE_HEADERS):
        raise NeedsBrowser("The site says that it sent a bot challenge, not the page. Try another source.")
    quota = threads.pdfs if download.body.startswith(b"%PDF-") else threads.for_size(_effort(download))
    until = time.monotonic() + deadline - asyncio.get_running_loop().time()
    is_success = 200 <= download.status < 300
    if is_success or (download.status in _MAY_BE_CHALLENGES and download.body):
        try:
            reading = await quota.run(partial(_read, download, until, full))
        except FetchError as error:
            # The worker's frames hold the parsed tree, in a cycle that would wait for the collector.
            traceback.clear_frames(error.__traceback__)
            if is_success or isinstance(error, NeedsBrowser):
                raise
        else:
            if is_success:
                return reading
    raise _http_error(download)


def _effort(download: Download) -> int:
    """Return the size of a page of prose that would be as much work to read."""
    return download.size + _BYTES_PER_TAG * download.body.count(b"<", 0, 1_000_000)


def _read(download: Download, deadline: float, full: bool) -> tuple[Document, PackedBody | None]:
    from groundwire._reader.formats import read_document

    if given := download.document:
        content, visible_text = strip_invisible(given.content).strip(), given.visible_text
        if not content:
            raise UnreadablePage("The page is empty.")
        is_intact = content == given.content
        document = Document(
            content=content,
            title=shorten(one_line(given.title), _LONGEST_TITLE),
            published_at=given.published_at,
            visible_text=visible_text and strip_invisible(visible_text),
            note=given.note and one_line(given.note),
            anchors=given.anchors if is_intact else {},
            terms=given.terms if is_intact else (),
        )
        return document, None
    try:
        document = read_document(
            download.body,
            download.url,
            content_type=download.headers.get("content-type", ""),
            status=download.status,
            deadline=deadline,
            full=full,
        )
    except GroundwireError:
        raise
    except (MemoryError, RecursionError):
        raise TooLarge("The page is too large or too deeply nested to be read.") from None
    except Exception as error:
        raise UnreadablePage(f"The page could not be read ({type(error).__name__}).") from error
    body = PackedBody.of(download) if document.abridged else None
    return attrs.evolve(document, title=shorten(document.title, _LONGEST_TITLE)), body


def _http_error(download: Download) -> HttpError:
    # Nothing that the site wrote is quoted: an error is not fenced as untrusted.
    status = download.status
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    advice = _ADVICE.get(
        status, "Try again later, or another source." if status >= 500 else "Try another source."
    )
    return HttpError(f"{host_of(download.url)} answered HTTP {status}{phrase}. {advice}", status)
