"""Cache keys."""

from hashlib import blake2b

import msgspec

# Raise it when what is cached changes its shape or meaning: old entries then simply miss.
_LAYOUT = 2

_encode = msgspec.msgpack.Encoder(enc_hook=repr).encode


def cache_key(kind: str, *parts: object) -> str:
    """Return a key for everything that changes an answer. Nothing can be read back out of it."""
    return f"{kind}:{blake2b(_encode((_LAYOUT, parts)), digest_size=16).hexdigest()}"
