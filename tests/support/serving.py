"""Running the gateway and the MCP server on loopback: in a thread, or as the command in a process."""

import asyncio
import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import uvicorn


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)


class _Server(uvicorn.Server):
    """Stops without uvicorn's pauses, which would cost each test 0.2 s."""

    async def main_loop(self):
        self.loop, self.stopping = asyncio.get_running_loop(), asyncio.Event()
        self.ready.set()
        await self.stopping.wait()

    async def shutdown(self, sockets=None):
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await self.lifespan.shutdown()


@contextmanager
def serving(app, **options):
    """Serve an ASGI app, and give its URL."""
    server = _Server(
        uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="on", **options)
    )
    server.ready = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as bound:
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([bound],), daemon=True)
        thread.start()
        assert server.ready.wait(30)
        try:
            yield f"http://127.0.0.1:{bound.getsockname()[1]}"
        finally:
            server.loop.call_soon_threadsafe(server.stopping.set)
            thread.join()


@contextmanager
def command(*arguments, **options):
    """Run `groundwire ARGUMENTS --port 0`, and give the process and its URL."""
    line = [sys.executable, "-m", "groundwire_cli", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            said = ""
            while not (printed := process.stderr.readline()).startswith("Listening on "):
                assert printed, said
                said += printed
            yield process, printed.split()[-1]
        finally:
            process.kill()


def write_settings(path, **tables):
    """Write a settings file of tables that hold plain values and further tables."""

    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f'"{key}" = {value(each)}' for key, each in item.items()) + "}"
        return json.dumps(item)

    path.write_text("".join(f"{name} = {value(table)}\n" for name, table in tables.items()))
    return path
