"""The real Claude Code and Codex complete a web search through the gateway, on a Chat Completions model.

They also recognise its full context and its spent quota.

This is run by hand, on Linux. It moves itself into a network namespace that has only loopback, and gives each
client a dummy key, an empty HOME and no other environment.

    python -m venv /tmp/clients && /tmp/clients/bin/pip install claude-agent-sdk openai-codex-cli-bin
    python -m tests.integrations.gateway.real_clients /tmp/clients
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.models import MockModel, Say
from tests.support.providers import Hit, MockProvider
from tests.support.serving import command, write_settings

KEY = "dummy-gateway-key"
QUESTION = "How long does green tea steep?"
HIT = Hit(url="https://leaf.example/tea", title="Tea", snippet="Green tea steeps for 117 seconds.")

# What a model's server says, and what Claude Code and Codex then tell their user.
FAILURES = [
    (
        (400, "request (90000 tokens) exceeds the available context size (8192 tokens)"),
        ("Prompt is too long", "ran out of room"),
    ),
    ((402, "Insufficient Balance"), ("Credit balance is too low", "Quota exceeded")),
    ((429, "Insufficient Balance"), ("Your credit balance is too low", "Quota exceeded")),
]


def model_script(asked):
    """Answer with a snippet once one was shown. Until then, use whichever search the client offers."""
    shown = "\n".join(text for role, text in asked.texts if role == "tool")
    if snippet := re.search(r"Snippet: ([^.]*)", shown):
        return f"{snippet[1]} [Tea]({HIT.url})."
    if len(asked.results) > 3:
        return f"No search worked: {shown}"
    query, commands = {"query": "green tea"}, {"search_query": [{"q": "green tea"}]}
    calls = {
        "mcp__groundwire__web_search": query,
        "web_search": query,
        "WebSearch": query,
        "web__run": commands,
        "exec": {"input": f"text(await tools.web__run({json.dumps(commands)}))"},
        "ToolSearch": {"query": "select:WebSearch", "max_results": 1},
    }
    return next((Say(calls=[call]) for call in calls.items() if call[0] in asked.tools), "No tool.")


def client_runs(folder, url, mcp_url, config):
    """Yield a name, an environment, and the command lines of a first and a second turn."""
    [claude] = folder.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude")
    [codex] = folder.glob("lib/*/site-packages/codex_cli_bin/bin/codex")
    environment = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def claude_turns(*options):
        return [claude, "-p", QUESTION, *options], [claude, "-p", "Sure?", "--continue", *options]

    yield "Claude Code", environment, claude_turns("--allowedTools", "WebSearch")
    environment = environment | {"ENABLE_TOOL_SEARCH": "false"}
    for server in (
        {
            "type": "stdio",
            "command": sys.executable,
            "args": ["-m", "groundwire_cli", "mcp", f"--config={config}"],
        },
        {"type": "http", "url": mcp_url, "headers": {"Authorization": f"Bearer {KEY}"}},
    ):
        servers = json.dumps({"mcpServers": {"groundwire": server}})
        turns = claude_turns("--mcp-config", servers, "--allowedTools", "mcp__groundwire")
        yield f"Claude Code with the MCP server over {server['type']}", environment, turns

    def codex_turns(*options, standalone="false"):
        table = f'name="gw",base_url="{url}/v1",env_key="GATEWAY_KEY",wire_api="responses"'
        table += f",supports_standalone_web_search={standalone}"
        options += (
            "--skip-git-repo-check",
            "-c",
            'model_provider="gw"',
            "-c",
            f"model_providers.gw={{{table}}}",
        )
        return [codex, "exec", *options, QUESTION], [codex, "exec", *options, "resume", "--last", "Sure?"]

    environment = {"GATEWAY_KEY": KEY}
    yield "Codex, a model that it does not know", environment, codex_turns("-m", "deepseek")
    yield "Codex as gpt-5.5, live", environment, codex_turns("-m", "gpt-5.5", "-c", 'web_search="live"')
    yield "Codex's default model, its own search", environment, codex_turns(standalone="true")


def check(turns, environment, provider, model):
    """Return what went wrong, if anything. The second turn must be answered from the first one's search."""
    provider.queries.clear()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        for line in turns:
            done = run(line, environment, home)
            if done.returncode or "117 seconds" not in done.stdout or provider.queries != ["green tea"]:
                return f"searches: {provider.queries}\n{model.refusals}\n{done.stdout}\n{done.stderr[-2000:]}"
    return None


def check_failures(name, turns, environment, model):
    """Return what went wrong if the client does not know a full context and a spent quota, or asks again."""
    for fault, wording in FAILURES:
        model.fail, before = [fault] * 50, len(model.requests)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            done = run(turns[0], environment, home)
        said, tries = done.stdout + done.stderr, len(model.requests) - before
        model.fail = []
        if wording[name.startswith("Codex")] not in said or tries > 2:
            return f"{tries} requests after {fault}\n{said[-2000:]}"
    return None


def run(line, environment, home):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 180}
    return subprocess.run(line, env={"HOME": home, **environment}, cwd=home, **options)


def main(folder):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.orig_argv[1:]])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    failures = 0
    with (
        tempfile.TemporaryDirectory() as data,
        MockProvider("brave", [HIT]) as provider,
        MockModel("chat", model_script) as model,
    ):
        # The clients' own schemas are not as plain as the strictest hosts demand.
        model.dialect.declare = lambda asked, name, schema: asked.tools.update({name: schema})
        config = write_settings(
            Path(data, "settings.toml"),
            home=data,
            search={"providers": ["brave"]},
            providers={"brave": provider.settings},
            cache={"search_ttl": 0},
            models={"deepseek": model.settings},
            server={"default_model": "deepseek", "keys": {"tester": {"api_key": KEY}}},
        )
        with (
            command("serve", "--config", config) as (_, url),
            command("mcp", "--config", config) as (_, mcp_url),
        ):
            for name, environment, turns in client_runs(folder, url, mcp_url, config):
                problem = check(turns, environment, provider, model)
                if "MCP" not in name:
                    problem = problem or check_failures(name, turns, environment, model)
                print(f"{name}: {'FAILED, ' + problem if problem else 'ok'}", flush=True)
                failures += problem is not None
    return failures


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
