"""robots.txt, as RFC 9309 has it."""

from functools import lru_cache

from protego import Protego

from groundwire.cache.shared import Made
from groundwire.errors import PolicyRefused, TooLarge
from groundwire.fetch.capacity import Lanes
from groundwire.fetch.gate import CallGate
from groundwire.net.environment import USER_AGENT
from groundwire.net.target import Target
from groundwire.runtime.call import Call

_DAY = 86400
_PARSED_BYTES = 512 * 1024


async def check_robots(call: Call, lanes: Lanes, gate: CallGate, target: Target) -> None:
    """Raise `PolicyRefused` if the site asks us to keep away from the target."""

    async def download(_: str | None) -> Made[str]:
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
        return Made(rules.decode("utf-8-sig", "replace"), _DAY)

    key = f"robots:{target.origin}"
    text, _ = await call.engine.cache.obtain(key, str, download, max_age=_DAY, deadline=call.deadline)
    product = (call.engine.settings.fetch.user_agent or USER_AGENT).split()[0].partition("/")[0]
    if text and not await lanes.for_size(len(text)).run(lambda: _parse(text).can_fetch(target.url, product)):
        raise PolicyRefused(f"The robots.txt of {target.host} forbids this page (fetch.obey_robots).")


_parse = lru_cache(maxsize=32)(Protego.parse)
