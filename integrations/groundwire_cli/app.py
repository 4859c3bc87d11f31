"""Find the commands, and turn whatever ends one into a message and an exit code."""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

import click

from groundwire import GroundwireError
from groundwire_cli import commands, output
from groundwire_cli.exits import Exit, exit_for
from groundwire_cli.options import config_option


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and (nearest := get_close_matches(args[0], names, 1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {nearest[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            _leave_closed_pipe()

    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> NoReturn:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        as_json = "--json" in (sys.argv[1:] if args is None else args)
        try:
            sys.exit(super().main(args, *rest, **{**options, "standalone_mode": False}))
        except click.Abort:
            sys.exit(Exit.INTERRUPTED)
        except click.ClickException as error:
            if as_json:
                _fail("usage", error.format_message(), Exit.USAGE, as_json)
            error.show()
            sys.exit(error.exit_code)
        except GroundwireError as error:
            _fail(error.code, str(error), exit_for(error), as_json)
        except OSError as error:
            _fail("system", str(error), Exit.SYSTEM, as_json=False)


def _fail(code: str, message: str, status: Exit, as_json: bool) -> NoReturn:
    try:
        if as_json:
            output.show_json({"error": {"code": code, "message": message}})
        output.tell(("Error: ", "bold red"), message)
    except BrokenPipeError:
        _leave_closed_pipe()
    sys.exit(status)


def _leave_closed_pipe() -> NoReturn:
    # Python flushes stdout once more as it exits, and would complain again.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(Exit.CLOSED_PIPE)


@click.group(cls=_Commands, name="groundwire", context_settings={"help_option_names": ["-h", "--help"]})
@config_option
@click.version_option(package_name="groundwire", message="%(package)s %(version)s")
def main() -> None:
    """The same web search and fetch for every model, with one cache, budget and record of sources."""
