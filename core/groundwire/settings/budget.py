"""The `[budget]` table, which each API key may have too."""

from typing import Annotated

import attrs
from msgspec import Meta

from groundwire.settings.numbers import NotNegative


@attrs.frozen(kw_only=True)
class Budget:
    """Caps on requests to providers and fetchers. Days are UTC."""

    usd_per_day: NotNegative | None = None
    calls_per_day: Annotated[int, Meta(ge=0)] | None = None
    usd_per_conversation: NotNegative | None = None
    calls_per_conversation: Annotated[int, Meta(ge=0)] | None = None
