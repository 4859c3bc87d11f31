"""Wording: amounts, and what to tell someone who misspells a name or writes it as another tool does."""

from collections.abc import Iterable

_PROVIDER = 'It belongs to a provider, as in Web(providers={{"{}": {{"{}": ...}}}}); give tools that Web.'

# The first of our names that the call or the table has is offered.
OUR_NAMES = {
    **dict.fromkeys(("max_results", "num_results", "k", "limit", "top_k"), ("count",)),
    **dict.fromkeys(("include_domains", "domains"), ("allowed_domains",)),
    "exclude_domains": ("blocked_domains",),
    **dict.fromkeys(("time_range", "start_date", "days", "freshness"), ("freshness_days",)),
    **dict.fromkeys(("country", "region"), ("location",)),
    "search_lang": ("language",),
    "max_length": ("max_chars", "fetch_chars"),
    "start_index": ("start",),
    "tavily_api_key": ("api_key",),
    "api_base_url": ("base_url",),
}

ADVICE = {
    **dict.fromkeys(
        ("api_key", "tavily_api_key"),
        "Set the provider's variable, such as TAVILY_API_KEY or BRAVE_API_KEY, or use "
        'Web(providers={"tavily": {"api_key": ...}}).',
    ),
    **dict.fromkeys(("base_url", "api_base_url"), _PROVIDER.format("tavily", "base_url")),
    "search_depth": _PROVIDER.format("tavily", "search_depth"),
    "topic": _PROVIDER.format("tavily", "topic"),
    "safesearch": _PROVIDER.format("brave", "safesearch"),
    **dict.fromkeys(
        ("search_kwargs", "search_wrapper", "api_wrapper"),
        "Give what it holds as keywords, such as count=3, freshness_days=7 or location='DE'.",
    ),
    **dict.fromkeys(
        ("output_format", "keys_to_include"),
        "A tool gives text, with the hits as its artifact; web.search() gives the hits alone.",
    ),
    "include_raw_content": "read=True adds the pages' best passages, and the fetch tool gives whole pages.",
    **dict.fromkeys(
        ("include_answer", "include_images", "end_date"), "There is no such option here; leave it out."
    ),
}


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or all of them."""
    from difflib import get_close_matches

    names = list(known)
    ours = [name for name in OUR_NAMES.get(str(word), ()) if name in names]
    if close := ours or get_close_matches(str(word).lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def dollars(amount: float) -> str:
    """Write a price with the digits that a fraction of a cent needs."""
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}"


def duration(seconds: float | None) -> str:
    """Write a latency, or nothing for None."""
    return "" if seconds is None else f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def counted(number: int, noun: str) -> str:
    """Write `1 call` or `2 calls`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
