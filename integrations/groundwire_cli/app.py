"""Gather the commands, and turn whatever ends one into a message and an exit code.

Every run imports them all, so each imports what is slow or optional inside its function.
"""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import click

import groundwire
from groundwire_cli import answers, compare, diagnostics, output, records, searching, servers
from groundwire_cli.options import config_option
from groundwire_cli.output import Exit

_EXITS = {
    groundwire.InvalidRequest: Exit.USAGE,
    groundwire.ConfigError: Exit.CONFIG,
    groundwire.Refused: Exit.REFUSED,
    groundwire.FetchError: Exit.PAGE,
    groundwire.DeadlineExceeded: Exit.TIMEOUT,
    groundwire.StoreError: Exit.SYSTEM,
}


class _Main(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and (nearest := get_close_matches(args[0], self.commands, 1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {nearest[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            _abandon_stdout()
            sys.exit(Exit.CLOSED_PIPE)

    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> NoReturn:
        _mend_streams()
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
        except groundwire.GroundwireError as error:
            status = next((code for group, code in _EXITS.items() if isinstance(error, group)), Exit.SERVICE)
            _fail(error.code, str(error), status, as_json)
        except OSError as error:
            _fail("system", str(error), Exit.SYSTEM, as_json)


def _mend_streams() -> None:
    """Make the standard streams take any text, even where the caller has closed them."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115 - it serves until exit
        if mode == "w" and isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _fail(code: str, message: str, status: Exit, as_json: bool) -> NoReturn:
    try:
        if as_json:
            output.show_json({"error": {"code": code, "message": message}})
        sys.stdout.flush()
    except OSError:
        _abandon_stdout()
    with suppress(OSError):
        output.tell(("Error: ", "bold red"), message)
    sys.exit(status)


def _abandon_stdout() -> None:
    # Python flushes stdout once more as it exits, and would complain again.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


_COMMANDS = [searching.search, searching.fetch, answers.ask, answers.verify, compare.compare, records.sources]
_COMMANDS += [records.usage, servers.serve, servers.mcp, diagnostics.doctor, diagnostics.plugins]

for command in (*_COMMANDS, *records.sources.commands.values()):
    config_option(command)


@click.group(
    "groundwire", _Main, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@config_option
@click.version_option(package_name="groundwire", message="%(package)s %(version)s")
def main() -> None:
    """The same web search and fetch for every model, with one cache, budget and record of sources."""
