import json

from groundwire_kit import Localized, Ollama, Ring

from groundwire.testing import CacheBackendContract, FetcherContract, ProtocolAdapterContract, make_plugin


class TestLocalized(FetcherContract):
    plugin = Localized


class TestRing(CacheBackendContract):
    shared = False

    def make(self, home, clock):
        return make_plugin(Ring, clock=clock)


class TestOllama(ProtocolAdapterContract):
    plugin = Ollama
    has_ids = False

    def reply(self, text, calls):
        made = [{"function": {"name": call.name, "arguments": json.loads(call.arguments)}} for call in calls]
        return {"message": {"role": "assistant", "content": text, "tool_calls": made}, "done": True}
