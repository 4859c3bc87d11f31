"""The `[fetch]` table."""

import attrs

from groundwire.settings.numbers import Count, NotNegative, Positive


@attrs.frozen(kw_only=True)
class FetchSettings:
    """How pages are got."""

    fetchers: tuple[str, ...] = ("http",)
    timeout: Positive = 30
    max_chars: Count = 6000
    allow_private: tuple[str, ...] = ()
    rate_per_host: NotNegative = 5
    obey_robots: bool = False

    known_urls_only: bool = False
    """A model may open only URLs that the user or a tool result gave its conversation."""
