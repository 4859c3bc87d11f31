"""What shapes a model's answers, as digests. An answer that was given under another setup is set aside."""

import json
import re
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any

from groundwire import SYSTEM_PROMPT, SettingOrigin
from groundwire.history import ModelClient

_SHAPES_ANSWERS = re.compile(
    r"(search|fetch|passages|policy|providers|fetchers)\.|budget\.\w+_per_conversation"
)
_ONLY_LOGISTICS = re.compile(
    r"(?!budget).*\.(api_key|(read_)?timeout|retries|hedge_after|(rate|usd)_per_\w+)"
)
# They count only once they are set, so that the folders of release 0.1 resume.
_ADDED_SINCE_0_1 = ("fetch.claims", "search.read_pages", "passages.")
_HEADERS_LEFT_OUT_IN_0_1 = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)


def shaping(in_force: Iterable[SettingOrigin]) -> dict[str, Any]:
    """Return the settings that can change what a model is shown."""
    return {
        setting.key: setting.value
        for setting in in_force
        if _SHAPES_ANSWERS.match(setting.key)
        and not _ONLY_LOGISTICS.fullmatch(setting.key)
        and not (setting.key.startswith(_ADDED_SINCE_0_1) and setting.origin == "default")
    }


def setups_of(client: ModelClient, how: Mapping[str, Any], shared: Mapping[str, Any]) -> list[str]:
    """Return the digest of a model's setup, then those that release 0.1 gave the same one."""
    own = client.settings
    earlier = {name: text for name, text in own.headers.items() if not _HEADERS_LEFT_OUT_IN_0_1.search(name)}
    # Release 0.1 put a fetcher of its own in the place of `http`.
    renamed = {key.replace("fetchers.http.", "fetchers.pinned."): value for key, value in shared.items()}
    renamed["fetch.fetchers"] = [
        "pinned" if name == "http" else name for name in shared.get("fetch.fetchers", ())
    ]
    return [
        digest(
            SYSTEM_PROMPT,
            how,
            settings,
            [client.origin, headers, own.body, own.quirks, own.max_tokens, own.effort],
        )
        for settings in (shared, renamed)
        for headers in (client.plain_headers, earlier)
    ]


def digest(*parts: object) -> str:
    """Return a short name for JSON values."""
    return blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=8).hexdigest()
