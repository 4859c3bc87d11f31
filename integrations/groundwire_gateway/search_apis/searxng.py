"""`GET` or `POST /searxng/search`: https://docs.searxng.org/dev/search_api.html"""

import re
from urllib.parse import parse_qsl

from groundwire import InvalidRequest, Source
from groundwire.history import Json
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.search_apis.hits import DAYS, room_for, score_at

_PAGE_SIZE = 10
_MOST_HITS = 100
_MOST_FIELDS = 100
_NOT_PAGES = frozenset({"files", "images", "map", "music", "videos"})
_COMMAND = re.compile(r"(?<!\S)(?:!+|:)[a-z][\w-]{0,30}(?!\S)")

# These shape SearXNG's own web pages.
_COSMETIC = ("autocomplete", "image_proxy", "locale", "results_on_new_tab", "theme")


async def search(exchange: Exchange) -> Json:
    """Answer in SearXNG's JSON. Clients send engines and safesearch unasked, so those get only a note."""
    given, settings = _parameters(exchange), exchange.web.settings
    query, language = given.pop("q", ""), given.pop("language", "all")
    if not query:
        raise InvalidRequest("q: say what to search for.")
    if given.pop("format", "json") != "json":
        raise InvalidRequest("format: the gateway serves only json.")
    if (period := given.pop("time_range", "")) and period not in DAYS:
        raise InvalidRequest(f"time_range must be one of {', '.join(DAYS)}.")
    if not re.fullmatch("[1-9][0-9]{0,5}", page := given.pop("pageno", "1")):
        raise InvalidRequest("pageno must be a whole number of at least 1.")
    echoed, notes = exchange.caller.masked((query, _not_honoured(exchange.caller.masked(given), query)))
    size = max(settings.search.count, _PAGE_SIZE)
    first, results = (int(page) - 1) * size, []
    if first < _MOST_HITS:
        found = await exchange.caller.access.asearch(
            query,
            count=(count := min(first + size, _MOST_HITS)),
            max_chars=room_for(count, settings),
            freshness_days=DAYS.get(period),
            language=None if language in ("all", "auto") else language,
        )
        results = [_result(hit, place) for place, hit in enumerate(found)][first:]
        notes += found.notes
    else:
        notes.append(f"pageno: a search has at most {_MOST_HITS} hits.")
    empty = ("answers", "corrections", "infoboxes", "suggestions", "unresponsive_engines")
    reply = {"query": echoed, "number_of_results": len(results), "results": results, "notes": notes}
    return reply | dict.fromkeys(empty, ())


def _parameters(exchange: Exchange) -> dict[str, str]:
    """Return those of the URL and of a form that are not blank."""
    if exchange.raw.lstrip().startswith(b"{"):
        raise InvalidRequest("Send the parameters in the URL or as a form, not as JSON.")
    try:
        form = parse_qsl(exchange.raw.decode(), max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise InvalidRequest(f"The body must be a form in UTF-8, of at most {_MOST_FIELDS} fields.") from None
    pairs = [*exchange.request.query_params.multi_items(), *form]
    # Python programs spell an option that they leave out as None.
    return {
        name: value.strip() for name, value in pairs if value.strip() and (name == "q" or value != "None")
    }


def _not_honoured(given: dict[str, str], query: str) -> list[str]:
    categories = set(re.findall(r"[^,\s][^,]*", given.pop("categories", ""))) or {"general"}
    if categories <= _NOT_PAGES:
        raise InvalidRequest(f"categories: the gateway finds web pages, not {', '.join(sorted(categories))}.")
    if given.get("safesearch") == "0":
        del given["safesearch"]
    names = [name for name in given if name not in _COSMETIC] + ["categories"] * (categories != {"general"})
    notes = [f"{name[:80]} was not applied: the gateway searches as its own settings say." for name in names]
    if command := _COMMAND.search(query):
        notes.append(f"{command[0]} was searched for as a word: it chooses no engine or language here.")
    return notes


def _result(hit: Source, place: int) -> Json:
    return {
        "url": hit.url,
        "title": hit.title,
        "content": hit.snippet,
        "publishedDate": hit.published_at,
        "engine": hit.search_provider,
        "engines": [hit.search_provider],
        "positions": [place + 1],
        "score": score_at(place),
        "category": "general",
        "template": "default.html",
    }
