"""The content of the hosted tools' result blocks."""

import groundwire
from groundwire import Page, Source
from groundwire.history import Json
from groundwire_gateway.hosting.tools import Kind, UrlTooLong, UsedUp

# The first match wins. Each row gives the code for a search, and that for a fetch.
_CODES: tuple[tuple[type[Exception], str, str], ...] = (
    (UsedUp, "max_uses_exceeded", "max_uses_exceeded"),
    (UrlTooLong, "unavailable", "url_too_long"),
    (groundwire.InvalidRequest, "invalid_tool_input", "invalid_tool_input"),
    (groundwire.BadRequest, "invalid_tool_input", "url_not_accessible"),
    (groundwire.Throttled, "too_many_requests", "too_many_requests"),
    (groundwire.BudgetExceeded, "too_many_requests", "too_many_requests"),
    (groundwire.UnknownUrl, "unavailable", "url_not_in_prior_context"),
    (groundwire.PolicyRefused, "unavailable", "url_not_allowed"),
    (groundwire.UnsupportedContent, "unavailable", "unsupported_content_type"),
    (groundwire.TooLarge, "unavailable", "content_too_large"),
    (groundwire.FetchError, "unavailable", "url_not_accessible"),
    (groundwire.DeadlineExceeded, "unavailable", "url_not_accessible"),
    (Exception, "unavailable", "unavailable"),
)


def error_content(kind: Kind, error: Exception) -> Json:
    """Return the vendor's nearest word for an error."""
    _, of_search, of_fetch = next(row for row in _CODES if isinstance(error, row[0]))
    return {
        "type": f"{kind}_tool_result_error",
        "error_code": of_search if kind == "web_search" else of_fetch,
    }


def hit_content(source: Source, token: str) -> Json:
    """Return one search result."""
    date = source.published_at
    return {
        "type": "web_search_result",
        "url": source.url,
        "title": source.title,
        "encrypted_content": token,
        "page_age": date and f"{date:%B} {date.day}, {date.year}",
    }


def page_content(page: Page, citable: bool) -> Json:
    """Return the part of the page that the model was shown. A PDF comes as its text."""
    document = {
        "type": "document",
        "title": page.title or None,
        "source": {"type": "text", "media_type": "text/plain", "data": page.content},
        "citations": {"enabled": citable},
    }
    retrieved_at = f"{page.retrieved_at:%Y-%m-%dT%H:%M:%SZ}"
    return {"type": "web_fetch_result", "url": page.url, "retrieved_at": retrieved_at, "content": document}
