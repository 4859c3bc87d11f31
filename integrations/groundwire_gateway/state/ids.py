"""Ids that say which conversation and which reply they belong to, so that any replica can go on from them."""

import re
import secrets
from hashlib import blake2b
from itertools import count

from groundwire_gateway.state.sealing import PREFIX

_OWN = re.compile(r"[a-z]+_(gw[0-9a-f]{20})([0-9a-f]{16})[0-9a-f]{0,8}")
_IN_JSON = re.compile(rb'_(gw[0-9a-f]{20})[0-9a-f]{16,24}"')
_TOKEN_IN_JSON = re.compile(re.escape(PREFIX).encode() + rb'[\w=-]{40,}+"')


class Ids:
    """Mints the ids of one reply."""

    def __init__(self, conversation: str | None) -> None:
        self.conversation = conversation or f"gw{secrets.token_hex(10)}"
        self._stem = self.conversation + secrets.token_hex(8)
        self._numbers = count()

    def of_reply(self, prefix: str) -> str:
        return f"{prefix}_{self._stem}"

    def of_item(self, prefix: str) -> str:
        return f"{prefix}_{self._stem}{next(self._numbers):02x}"


def is_own(identifier: str) -> bool:
    """Say whether the gateway minted this id."""
    return _OWN.fullmatch(identifier) is not None


def locate(identifier: str) -> tuple[str, str]:
    """Return the conversation and the journal of the reply that an id is from, be it an upstream's own."""
    if own := _OWN.fullmatch(identifier):
        return own[1], f"reply {own[2]}"
    return f"gw{blake2b(identifier.encode(), digest_size=10).hexdigest()}", "reply"


def conversation_in(body: bytes) -> str | None:
    """Return the conversation of the last of the gateway's ids in a request."""
    found = _IN_JSON.findall(body)
    return found[-1].decode() if found else None


def holds_state(body: bytes) -> bool:
    """Say whether a request has ids or tokens of the gateway's, which a vendor would refuse."""
    return bool(_IN_JSON.search(body) or _TOKEN_IN_JSON.search(body))


def without_key_name(conversation: str, key: str | None) -> str:
    """Return a conversation as its key names it, also when it is copied from a reply's header."""
    found = key and re.fullmatch(rf"{re.escape(key)}/(gw[0-9a-f]{{20}})", conversation)
    return found[1] if found else conversation
