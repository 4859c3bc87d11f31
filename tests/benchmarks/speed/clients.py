"""Starting the servers under test, and calling them as their clients would."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

GROUNDWIRE = str(Path(sys.executable).with_name("groundwire"))


@contextlib.contextmanager
def running(command, environment, **options):
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def mcp_server(command, environment):
    """Yield a function that calls a tool. It speaks bare JSON-RPC, so that the server is what is timed."""

    def send(method, params, **identity):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **identity}
        process.stdin.write(json.dumps(message).encode() + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline()) if identity else None

    def call(name, **arguments):
        result = send("tools/call", {"name": name, "arguments": arguments}, id=2).get("result")
        return result and not result.get("isError") and result["content"][0]["text"]

    with running(command, environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = {"name": "benchmark", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        send("notifications/initialized", {})
        yield call


@contextlib.contextmanager
def http_server(command, environment):
    """Yield the process, and a function that posts JSON to it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        running(
            [*command, "--host", "127.0.0.1", "--port", str(port)], environment, stdout=subprocess.DEVNULL
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        client.headers["Authorization"] = f"Bearer {environment['LITELLM_MASTER_KEY']}"
        # Another program may have taken the port since it was found free.
        sockets = psutil.Process(process.pid).net_connections
        while not any(each.laddr.port == port and each.status == psutil.CONN_LISTEN for each in sockets()):
            assert process.poll() is None, f"{command[0]} did not start"
            time.sleep(0.1)
        yield process, lambda path, **body: client.post(path, json=body or None).raise_for_status().text
