"""llama.cpp with a real, small model, as `.ci/install-llama` leaves them."""

import os
from pathlib import Path

import httpx
import pytest

from tests.support.services import Service

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundwire-tests" / "llama"
PROGRAM, MODEL = FOLDER / "server" / "bin" / "llama-server", FOLDER / "model.gguf"


class LlamaServer(Service):
    """Greedy, on one thread. Without `parses`, it leaves the model's calls in the text."""

    def __init__(self, *, parses):
        if not (PROGRAM.exists() and MODEL.exists()):
            pytest.skip("llama.cpp or its model is not installed; .ci/install-llama gets both")
        self.parses = parses

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def settings(self, protocol):
        """Return a table of `[models]`."""
        base_url = self.url if protocol == "anthropic" else f"{self.url}/v1"
        return {"protocol": protocol, "base_url": base_url, "model": "smol", "max_tokens": 48}

    def last_prompt(self):
        """Return what the model was last given, once the server had applied its template."""
        return httpx.get(f"{self.url}/slots", trust_env=False).json()[0]["prompt"]

    def command(self):
        template = Path(__file__).with_suffix(".jinja")
        options = "--temp 0 --ctx-size 2048 --parallel 1 --threads 1 --cache-ram 0 --fit off --no-warmup"
        return [
            *("env", "LLAMA_SERVER_SLOTS_DEBUG=1", PROGRAM, "--model", MODEL, *options.split()),
            *("--jinja", "--chat-template-file", template, "--host", "127.0.0.1", "--port", str(self.port)),
            *([] if self.parses else ["--skip-chat-parsing"]),
        ]

    def ready(self):
        try:
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False
