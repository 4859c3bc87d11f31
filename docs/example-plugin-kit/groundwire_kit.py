"""A fetcher, a cache backend and a protocol adapter, written outside groundwire."""

import json

import attrs

from groundwire.history import CallIds, ToolCall
from groundwire.plugin import (
    CacheBackend,
    Fetcher,
    ModelTurn,
    ProtocolAdapter,
    ServiceSettings,
    Spec,
    hookimpl,
)


@attrs.frozen(kw_only=True)
class LocalizedSettings(ServiceSettings):
    language: str = "en"


class Localized(Fetcher):
    """Asks each site for its pages in one language."""

    Settings = LocalizedSettings

    async def fetch(self, request):
        return await request.gate.get(request.url, {"Accept-Language": self.settings.language})


@attrs.frozen(kw_only=True)
class RingSettings:
    max_keys: int = 10_000


class Ring(CacheBackend):
    """Keeps the keys that were written last. No method awaits anything, so each is atomic."""

    Settings = RingSettings

    def __init__(self, context):
        super().__init__(context)
        self._entries = {}

    async def get(self, key):
        value, expires = self._entries.get(key, (None, 0))
        return value if expires > self.context.clock() else None

    async def set(self, key, value, ttl):
        self._entries.pop(key, None)
        self._entries[key] = value, self.context.clock() + ttl
        if len(self._entries) > self.settings.max_keys:
            del self._entries[next(iter(self._entries))]

    async def swap(self, key, expected, value, ttl):
        if await self.get(key) != expected:
            return False
        await self.set(key, value, ttl)
        return True


class Ollama(ProtocolAdapter):
    """Ollama's `/api/chat`, which pairs results with calls by name and order."""

    def definitions(self, tools):
        return [{"type": "function", "function": attrs.asdict(tool)} for tool in tools]

    def read_turn(self, reply):
        message, ids = reply["message"], CallIds()
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        calls = [ToolCall(ids.claim(None), each["name"], json.dumps(each["arguments"])) for each in functions]
        return ModelTurn(messages=[message], calls=calls, text=message.get("content") or "")

    def results(self, answered):
        return [{"role": "tool", "tool_name": call.name, "content": output.text} for call, output in answered]


@hookimpl
def groundwire_fetchers():
    return [Spec("localized", Localized)]


@hookimpl
def groundwire_cache_backends():
    return [Spec("ring", Ring)]


@hookimpl
def groundwire_protocol_adapters():
    return [Spec("ollama", Ollama)]
