"""Who is calling, and under what limits of their own."""

import attrs

from groundwire.policy.domains import ANYWHERE, DomainRules
from groundwire.settings.budget import Budget


@attrs.frozen(kw_only=True)
class Caller:
    """The limits that a view of a `Web` adds to the operator's."""

    conversation: str | None = None
    domains: DomainRules = ANYWHERE

    budgets: tuple[tuple[str, Budget], ...] = ()
    """Each with the account whose days it caps; `""` is the whole namespace."""

    live_fetch: bool = True
    known_urls_only: bool = False
