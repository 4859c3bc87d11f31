"""What Tavily's and SearXNG's formats have in common."""

from groundwire import Settings

DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_CHARS_A_HIT = 1600


def room_for(count: int, settings: Settings) -> int:
    """Return a search's `max_chars`. The setting is meant for a model, and would squeeze a long list."""
    return max(settings.search.max_chars, count * _CHARS_A_HIT)


def score_at(place: int) -> float:
    """Providers give only ranks. Scores stay over one half, as programs drop hits below some such mark."""
    return round(0.5 + 5 / (10 + place), 4)
