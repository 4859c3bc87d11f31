"""`groundwire plugins`."""

import click

from groundwire_cli import options, output


@click.command("plugins")
@options.json_option
@options.config_option
def command(as_json: bool) -> None:
    """List the installed plugins, and any that would not load."""
    plugins = options.open_web().plugins()
    if as_json:
        output.show_json({"plugins": plugins})
        return
    output.show_table(
        ["Kind", "Name", "From"],
        ([(p.kind, "red" if p.error else "dim"), (p.name, "bold"), p.distribution] for p in plugins),
    )
    for plugin in plugins:
        if plugin.error:
            output.note(f"{plugin.name} would not load: {plugin.error}")
