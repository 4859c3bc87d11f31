"""robots.txt, as RFC 9309 has it."""

from functools import lru_cache

from protego import Protego

from groundwire._fetch.gate import CallGate
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._net.target import Target
from groundwire._runtime.cache import Produced, SharedCache
from groundwire.errors import PolicyRefused, TooLarge

_DAY = 86400
_PARSED_BYTES = 512 * 1024


async def check_robots(
    target: Target, gate: CallGate, cache: SharedCache, threads: ThreadQuotas, deadline: float
) -> None:
    """Raise `PolicyRefused` if the site asks us to keep away from the target."""

    async def download(_: str | None) -> Produced[str]:
        try:
            reply = await gate.get(f"{target.origin}/robots.txt")
        except TooLarge:
            raise PolicyRefused(
                f"The robots.txt of {target.host} is too large (fetch.obey_robots)."
            ) from None
        if reply.status >= 500 or reply.status == 429:
            raise PolicyRefused(
                f"The robots.txt of {target.host} answers HTTP {reply.status}, which forbids every page "
                "for now (fetch.obey_robots)."
            )
        rules = reply.body[:_PARSED_BYTES] if reply.status < 300 else b""
        return Produced(rules.decode("utf-8-sig", "replace"), _DAY)

    key = f"robots:{target.origin}"
    text, _ = await cache.obtain(key, str, download, max_age=_DAY, deadline=deadline)
    product = gate.user_agent.split()[0].partition("/")[0]
    if text and not await threads.for_size(len(text)).run(
        lambda: _parse(text).can_fetch(target.url, product)
    ):
        raise PolicyRefused(f"The robots.txt of {target.host} forbids this page (fetch.obey_robots).")


_parse = lru_cache(maxsize=32)(Protego.parse)
