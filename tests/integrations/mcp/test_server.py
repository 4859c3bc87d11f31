"""The MCP server, with the official client on both transports."""

import json
import os
import subprocess
import sys

import httpx
import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from groundwire_cli import main
from groundwire_mcp import create_app
from tests.support.providers import Hit, MockProvider
from tests.support.serving import command, serving, write_settings

SNIPPET = "Green tea steeps for two minutes."
GROUNDWIRE = [sys.executable, "-m", "groundwire_cli"]


@pytest.fixture
def provider(site):
    url = site.page("/tea", f"<title>Tea</title><main><p>{SNIPPET} Let the kettle rest first.</p></main>")
    with MockProvider("brave", [Hit(url=url, title="Tea", snippet=SNIPPET)]) as mock:
        yield mock


@pytest.fixture
def tables(provider, site):
    return {
        "search": {"providers": ["brave"]},
        "providers": {"brave": provider.settings},
        "fetch": {"allow_private": [site.address]},
    }


@pytest.fixture
def config(tables, tmp_path):
    return write_settings(tmp_path / "settings.toml", **tables)


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    return content.text, result.is_error


async def verdict(client, provider):
    text, _ = await call(client, "verify_answer", answer=f"{SNIPPET} [Tea]({provider.hits[0].url})")
    return text


async def check_tools(client, web, provider):
    tools = (await client.list_tools()).tools
    listed = [(tool.name, tool.description, tool.input_schema) for tool in tools[:2]]
    assert listed == [(spec.name, spec.description, spec.parameters) for spec in web.toolbox().specs]
    assert [tool.annotations.read_only_hint for tool in tools] == [True] * 3

    assert "never shown" in await verdict(client, provider)
    assert await call(client, "web_search", query="tea", count="3") == (
        web.search("tea", count=3).text,
        False,
    )
    assert provider.queries == ["tea"]
    assert "only as a snippet" in await verdict(client, provider)
    url = provider.hits[0].url
    assert await call(client, "web_fetch", url=url) == (web.fetch(url).text, False)
    assert "(read)" in await verdict(client, provider)

    for tool, arguments in (
        ("web_fetch", {"url": f"{url}/no"}),
        ("web_search", {}),
        ("verify_answer", {}),
        ("x", {}),
    ):
        text, is_error = await call(client, tool, **arguments)
        assert (text[:6], is_error) == ("Error:", True)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_stdio(config, make_web, provider, mode):
    arguments = [*GROUNDWIRE[1:], "mcp", "--config", str(config)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        await check_tools(client, make_web(config), provider)


async def test_http(config, make_web, provider):
    with command("mcp", "--config", config) as (_, url):
        async with Client(url) as client, Client(url) as other:
            await check_tools(client, make_web(config), provider)
            assert "never shown" in await verdict(other, provider)


async def test_a_stateless_client_has_a_conversation_only_if_its_url_names_one(config, make_web, provider):
    with serving(create_app(make_web(config))) as one, serving(create_app(make_web(config))) as two:
        async with Client(f"{one}/mcp", mode="2026-07-28") as nameless:
            assert SNIPPET in (await call(nameless, "web_search", query="tea"))[0]
            assert "?conversation=" in await verdict(nameless, provider)
        async with Client(f"{one}/mcp?conversation=a") as named:
            assert named.protocol_version == "2026-07-28"
            await call(named, "web_search", query="tea")
        async with Client(f"{two}/mcp?conversation=a") as elsewhere:
            assert "only as a snippet" in await verdict(elsewhere, provider)


async def test_keys_have_their_own_conversations_and_budgets(config, make_web, provider):
    keys = {
        name: {"api_key": f"key-of-{name}", "budget": {"calls_per_day": 1}} for name in ("sales", "support")
    }
    with serving(create_app(make_web(config, server={"keys": keys}))) as url:
        for name in keys:
            async with (
                httpx2.AsyncClient(headers={"Authorization": f"Bearer key-of-{name}"}) as http,
                Client(streamable_http_client(f"{url}/mcp?conversation=a", http_client=http)) as client,
            ):
                assert "never shown" in await verdict(client, provider)
                flags = [(await call(client, "web_search", query=f"{name} {n}"))[1] for n in range(2)]
                assert flags == [False, True]
        async with httpx.AsyncClient() as http:
            headers = ({}, {"Host": "other.example"}, {"Origin": "https://other.example"})
            assert [(await http.post(f"{url}/mcp", headers=each)).status_code for each in headers] == [
                401,
                421,
                403,
            ]


NOISY_PLUGIN = """
import atexit, os, sys
from groundwire.plugin import hookimpl

print("noise on import")
atexit.register(os.write, 1, b"noise at exit\\n")

@hookimpl
def groundwire_on_event(event):
    sys.__stdout__.write("noise in a buffer\\n")
    os.system("echo noise from a child")
"""


def test_nothing_but_protocol_reaches_stdout(config, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_PLUGIN)
    (info := tmp_path / "noisy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: noisy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[groundwire]\nnoisy = noisy\n")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "web_search", "arguments": {"query": "茶"}}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    with subprocess.Popen([*GROUNDWIRE, "mcp", "--config", config], env=environment, **pipes) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **each}).encode() + b"\n" for each in messages)
        server.stdin.flush()
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        rest, errors = server.communicate(timeout=60)
    assert (rest, server.returncode) == (b"", 0)
    for noise in b"on import", b"at exit", b"in a buffer", b"from a child":
        assert noise in errors


@pytest.mark.parametrize(
    ("name", "package", "extra"), [("mcp", "mcp", "mcp"), ("serve", "starlette", "gateway")]
)
def test_a_missing_extra_is_named(name, package, extra):
    code = f"import sys; sys.modules['{package}'] = None; from groundwire_cli import main; main(['{name}'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (3, "")
    assert f"'{extra}' extra" in done.stderr


@pytest.mark.parametrize("name", ["mcp", "serve"])
def test_neither_server_starts_beyond_loopback_without_keys(name, monkeypatch):
    monkeypatch.setattr("groundwire_cli.servers.listen", lambda *_: pytest.fail("it would have listened"))
    result = CliRunner().invoke(main, [name, "--host", "0.0.0.0"])
    assert result.exit_code == 3
    assert "[server.keys.NAME]" in result.stderr
