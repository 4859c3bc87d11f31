"""The loopback services that every contender talks to, in a process of their own."""

import asyncio
import contextlib
import itertools
import json
import lzma
import multiprocessing
import os
import random
import secrets
import ssl
import tempfile
from pathlib import Path

import attrs
import certifi
import trustme
import uvloop
from aiohttp import web

from tests.support.models import KEY, MockModel

SYLLABLES = [a + b for a in "bdfgklmnprstv" for b in "aeiou"]
WORDS = ["".join(random.Random(n).choices(SYLLABLES, k=1 + n % 4)) for n in range(5000)]


def prose(chars, seed):
    chance, sentences = random.Random(seed), []
    while chars > 0:
        sentences.append(" ".join(chance.choices(WORDS, k=14)).capitalize() + ".")
        chars -= len(sentences[-1]) + 1
    return " ".join(sentences)


def article(paragraphs, seed=0):
    menu = "".join(f'<li><a href="/{word}">{word}</a></li>' for word in WORDS[: paragraphs * 3])
    body = "".join(f"<h2>{prose(1, n)}</h2><p>{prose(700, seed + n)}</p>" for n in range(paragraphs))
    return f"<title>Article {seed}</title><nav><ul>{menu}</ul></nav><article>{body}</article>"


def real_pages(data, count):
    """Every fourth page of the mixed set, so that they are many sites'."""
    with lzma.open(Path(data, "pages-mixed-dev.jsonl.xz")) as lines:
        return [json.loads(line)["html"] for line in itertools.islice(lines, 0, count * 4, 4)]


@attrs.frozen
class Stage:
    url: str
    """A Tavily under /now, /slow (50 ms) and /large (ten times the text), and pages under /page."""

    models: dict
    pages: int
    folder: Path

    def environment(self, provider="now", **more):
        """Return a contender's environment, with a new data folder. No default service is left to reach."""
        home = Path(tempfile.mkdtemp(dir=self.folder))
        config = home / "config.toml"
        tables = {
            "providers.tavily": {"base_url": f"{self.url}/{provider}", "rate_per_second": 0},
            "fetch": {"allow_private": ["127.0.0.1"], "rate_per_host": 0},
            **{f"models.{name}": table for name, table in self.models.items()},
        }
        config.write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
                for name, table in tables.items()
            )
        )
        roots = str(self.folder / "roots.pem")
        return {
            **{name: os.environ[name] for name in ("PATH", "HOME", "SYSTEMROOT") if name in os.environ},
            "GROUNDWIRE_CONFIG": str(config),
            "GROUNDWIRE_HOME": str(home),
            "TAVILY_API_KEY": KEY,
            "TAVILY_API_BASE": f"{self.url}/{provider}",
            "SITE": self.url,
            "PAGES": str(self.pages),
            "SSL_CERT_FILE": roots,
            "REQUESTS_CA_BUNDLE": roots,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_MASTER_KEY": f"sk-{secrets.token_hex(32)}",
            "USER_AGENT": "benchmark",
            "PYTHONWARNINGS": "ignore",
            **more,
        }


@contextlib.contextmanager
def open_stage(pages):
    with tempfile.TemporaryDirectory() as name:
        folder, authority = Path(name), trustme.CA()
        # The usual roots stay in, because loading them is part of what some clients do on every call.
        (folder / "roots.pem").write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        ready = multiprocessing.Queue()
        process = multiprocessing.Process(target=_run, args=(folder, pages, ready), daemon=True)
        process.start()
        try:
            yield Stage(*ready.get(), len(pages), folder)
        finally:
            process.terminate()


def _run(*arguments):
    uvloop.run(_serve(*arguments))


async def _serve(folder, pages, ready):
    served = {str(n): page.encode() for n, page in enumerate(pages)}
    served |= {"usual": article(30).encode(), "large": article(300).encode()}
    replies = {}

    async def handle(request):
        _, kind, name = request.path.split("/")
        if kind == "page":
            return web.Response(body=served[name], content_type="text/html", charset="utf-8")
        await request.read()
        if kind == "slow":
            await asyncio.sleep(0.05)
        return web.Response(
            body=replies["large" if kind == "large" else "usual"], content_type="application/json"
        )

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    server = await asyncio.get_running_loop().create_server(
        web.Server(handle, access_log=None), "127.0.0.1", 0, ssl=context, backlog=4096
    )
    url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    for size, chars in (("usual", 620), ("large", 6200)):
        hits = [
            {
                "title": prose(1, n)[:60],
                "url": f"{url}/page/{size}?hit={n}",
                "content": prose(chars, n),
                "score": 0.5,
            }
            for n in range(10)
        ]
        replies[size] = json.dumps({"query": "q", "results": hits, "response_time": 0.05}).encode()
    with (
        MockModel("chat", typed=False) as chat,
        MockModel("anthropic", typed=False, thinking=False) as claude,
    ):
        ready.put((url, {"chat": chat.settings, "claude": claude.settings}))
        await server.serve_forever()
