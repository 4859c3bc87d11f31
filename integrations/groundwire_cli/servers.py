"""`groundwire serve` and `groundwire mcp`."""

import logging
import signal
import socket
import sys
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from groundwire import ConfigError, serving
from groundwire_cli import options, output

if TYPE_CHECKING:
    from groundwire import Web

host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs API keys."
)


@click.command()
@host_option
@click.option("--port", type=click.IntRange(0, 65535), default=8400, show_default=True)
@click.option("--default-model", metavar="NAME", help="The model that serves names not in [models].")
@options.folder_option
@options.provider_option
def serve(host: str, port: int, default_model: str | None) -> None:
    """Give any model OpenAI's and Anthropic's hosted web search."""
    from groundwire_gateway import create_app

    server = {"default_model": default_model} if default_model else None
    web = options.open_web(server=server)
    serving.check_address(web, host)
    listen(create_app(web), web, host, port)


@click.command()
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http", "streamable-http"]),
    help="By default stdio, unless --http, --host or --port is given.",
)
@click.option("--http", "transport", flag_value="http", help="Short for --transport http.")
@host_option
@click.option("--port", type=click.IntRange(0, 65535), default=8401, show_default=True)
@click.option("--search-name", default="web_search", metavar="NAME", help="Rename the search tool.")
@click.option("--fetch-name", default="web_fetch", metavar="NAME", help="Rename the fetch tool.")
@options.read_option
@options.conversation_option
@options.folder_option
@options.provider_option
def mcp(transport: str | None, host: str, port: int, conversation: str | None, **names: Any) -> None:
    """Serve search, fetch and verify to an MCP client."""
    import asyncio

    import groundwire_mcp

    context = click.get_current_context()
    addressed = any(context.get_parameter_source(n) is ParameterSource.COMMANDLINE for n in ("host", "port"))
    if transport == "stdio" or not (transport or addressed):
        wire = groundwire_mcp.claim_stdout()
        access = options.open_access(conversation)
        asyncio.run(groundwire_mcp.serve_stdio(groundwire_mcp.create_server(access, **names), wire))
        return
    if conversation is not None:
        context.fail("Over HTTP each client has its own conversation. Add ?conversation=ID to its URL.")
    web = options.open_web()
    serving.check_address(web, host)
    listen(groundwire_mcp.create_app(web, **names), web, host, port, "/mcp")


def listen(app: "serving.ASGIApp", web: "Web", host: str, port: int, path: str = "") -> None:
    """Serve until a signal comes, then let running requests end within `server.drain_seconds`."""
    import uvicorn

    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    web.check()
    config = uvicorn.Config(
        app,
        http="groundwire.serving:HttpProtocol",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # Longer than the 60 s for which load balancers reuse a connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=web.settings.server.drain_seconds,
    )
    is_ipv6 = ":" in host
    try:
        bound = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise ConfigError(f"Cannot listen: {error.strerror}. Choose another --host or --port.") from None
    # uvicorn sends the signal again once it has drained, which would kill us before the `Web` is closed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with bound:
        # Accepted sockets inherit it. asyncio sets it only on sockets that it made itself.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        output.tell(f"Listening on http://{f'[{host}]' if is_ipv6 else host}:{bound.getsockname()[1]}{path}")
        uvicorn.Server(config).run([bound])
