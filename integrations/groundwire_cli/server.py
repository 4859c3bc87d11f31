"""Running either server on uvicorn."""

import logging
import signal
import socket
import sys
from typing import TYPE_CHECKING

import click

from groundwire import ConfigError
from groundwire_cli import output

if TYPE_CHECKING:
    from groundwire import Web
    from groundwire.serving import ASGIApp

host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs API keys."
)


def listen(app: "ASGIApp", web: "Web", host: str, port: int, path: str = "") -> None:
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
