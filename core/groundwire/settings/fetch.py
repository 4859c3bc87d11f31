"""The `[fetch]` table."""

from typing import Annotated

import attrs
from msgspec import Meta

from groundwire.settings.numbers import Count, NotNegative, Positive


@attrs.frozen(kw_only=True)
class FetchSettings:
    """How pages are got."""

    fetchers: tuple[str, ...] = ("http",)
    timeout: Positive = 30
    max_chars: Count = 6000

    max_mb: Positive = 32
    """The most that is downloaded for one page, counted after inflation."""

    max_redirects: Annotated[int, Meta(ge=0)] = 10
    allow_private: tuple[str, ...] = ()
    rate_per_host: NotNegative = 5
    obey_robots: bool = False

    user_agent: Annotated[str, Meta(pattern=r"^[!-~][ -~]*\Z")] | None = None
    """Replaces `groundwire/VERSION`."""

    known_urls_only: bool = False
    """A model may open only URLs that the user or a tool result gave its conversation."""

    def __attrs_post_init__(self) -> None:
        if not self.fetchers:
            raise ValueError("fetchers must name at least one, such as 'http'.")
        if self.allow_private:
            from groundwire.policy.addresses import AddressRules

            AddressRules.parse(self.allow_private)
