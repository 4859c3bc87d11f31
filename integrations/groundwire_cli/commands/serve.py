"""`groundwire serve`."""

from pathlib import Path

import click

from groundwire_cli import options, server


@click.command("serve")
@server.host_option
@click.option("--port", type=click.IntRange(0, 65535), default=8400, show_default=True)
@click.option("--default-model", metavar="NAME", help="The model that serves names not in [models].")
@options.folder_option
@options.provider_option
@options.config_option
def command(
    host: str, port: int, default_model: str | None, folder: Path | None, providers: tuple[str, ...]
) -> None:
    """Give any model OpenAI's and Anthropic's hosted web search."""
    from groundwire.serving import check_address
    from groundwire_gateway import create_app

    table = {"default_model": default_model} if default_model else None
    web = options.open_web(folder=folder, providers=providers, server=table)
    check_address(web, host)
    server.listen(create_app(web), web, host, port)
