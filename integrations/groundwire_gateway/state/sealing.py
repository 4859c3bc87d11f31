"""Tokens that only this gateway can read or make, each for one API key."""

import logging
import os
import secrets
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from groundwire import ConfigError, InvalidRequest, Web

PREFIX = "gw1."

_SALT_BYTES = 16
_NONCE = bytes(12)
_SHORTEST_SECRET = 16

log = logging.getLogger("groundwire.gateway")


class Sealer:
    """Compresses, then encrypts with AES-GCM. Each token has a key of its own, so no nonce can repeat."""

    def __init__(self, secret: str) -> None:
        if len(secret) < _SHORTEST_SECRET:
            raise ConfigError(f"server.secret must have at least {_SHORTEST_SECRET} random characters.")
        self._master = blake2b(secret.encode()).digest()

    def seal(self, data: bytes, owner: str) -> str:
        """Return a token that opens only for `owner`."""
        salt = os.urandom(_SALT_BYTES)
        sealed = self._cipher(salt).encrypt(_NONCE, zlib.compress(data, 1), owner.encode())
        return PREFIX + urlsafe_b64encode(salt + sealed).decode()

    def open(self, token: str, owner: str, limit: int) -> bytes:
        """Return the first `limit` bytes of what was sealed."""
        try:
            raw = urlsafe_b64decode(token.removeprefix(PREFIX))
            packed = self._cipher(raw[:_SALT_BYTES]).decrypt(_NONCE, raw[_SALT_BYTES:], owner.encode())
        except (InvalidTag, ValueError):
            raise InvalidRequest(
                "The history holds an encrypted_content or signature that was altered, or was made for "
                "another API key or server.secret. Send it back unchanged, or begin a new conversation."
            ) from None
        return zlib.decompressobj().decompress(packed, limit)

    def _cipher(self, salt: bytes) -> AESGCM:
        return AESGCM(blake2b(salt, key=self._master, digest_size=32).digest())


def find_secret(web: Web) -> str:
    """Return `server.secret`, or else one that is made once and kept in the data folder."""
    if (secret := web.settings.server.secret) is not None:
        return secret
    if web.home is None:
        log.warning("There is no data folder, so conversations end with this process. Set server.secret.")
        return secrets.token_hex()
    folder = web.home / "gateway"
    if not folder.exists():
        # A folder that holds something is never renamed over, so of processes that start together one wins.
        draft = web.home / f"gateway-{secrets.token_hex(8)}"
        draft.mkdir(mode=0o700)
        (draft / "secret").touch(mode=0o600)
        (draft / "secret").write_text(secrets.token_hex(), encoding="ascii")
        try:
            draft.rename(folder)
        except OSError:
            (draft / "secret").unlink()
            draft.rmdir()
    return (folder / "secret").read_text(encoding="ascii")
