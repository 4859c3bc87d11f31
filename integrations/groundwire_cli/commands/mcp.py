"""`groundwire mcp`."""

from pathlib import Path

import click
from click.core import ParameterSource

from groundwire_cli import options, server


@click.command("mcp")
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http", "streamable-http"]),
    help="By default stdio, unless --http, --host or --port is given.",
)
@click.option("--http", "transport", flag_value="http", help="Short for --transport http.")
@server.host_option
@click.option("--port", type=click.IntRange(0, 65535), default=8401, show_default=True)
@click.option("--search-name", default="web_search", metavar="NAME", help="Rename the search tool.")
@click.option("--fetch-name", default="web_fetch", metavar="NAME", help="Rename the fetch tool.")
@options.conversation_option
@options.folder_option
@options.provider_option
@options.config_option
def command(
    transport: str | None,
    host: str,
    port: int,
    conversation: str | None,
    folder: Path | None,
    providers: tuple[str, ...],
    **names: str,
) -> None:
    """Serve search, fetch and verify to an MCP client."""
    import asyncio

    import groundwire_mcp
    from groundwire.serving import check_address

    context = click.get_current_context()
    addressed = any(context.get_parameter_source(n) is ParameterSource.COMMANDLINE for n in ("host", "port"))
    if transport == "stdio" or not (transport or addressed):
        wire = groundwire_mcp.claim_stdout()
        access = options.within(options.open_web(folder=folder, providers=providers), conversation)
        asyncio.run(groundwire_mcp.serve_stdio(groundwire_mcp.create_server(access, **names), wire))
        return
    if conversation is not None:
        context.fail("Over HTTP each client has its own conversation. Add ?conversation=ID to its URL.")
    web = options.open_web(folder=folder, providers=providers)
    check_address(web, host)
    server.listen(groundwire_mcp.create_app(web, **names), web, host, port, "/mcp")
