"""The options that commands share, and the `Web` that they describe."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import groundwire

if TYPE_CHECKING:
    from groundwire import Access, Web

_CONFIG = "groundwire.config"
_INDEXING_SECONDS = 3600


def _remember_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is not None:
        context.meta[_CONFIG] = path


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    expose_value=False,
    callback=_remember_config,
    help="The settings file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
fresh_option = click.option("--fresh", is_flag=True, help="Skip the cache.")
conversation_option = click.option("--conversation", metavar="ID", help="The conversation to continue.")
folder_option = click.option(
    "--folder", type=click.Path(), metavar="DIR", help="Use this folder's files, not the web."
)
provider_option = click.option(
    "--provider", "providers", metavar="NAME", multiple=True, help="Whom to ask; repeat it for failover."
)


def web_arguments(folder: str | Path | None, providers: Sequence[str]) -> dict[str, Any]:
    """Return what `--config`, `--folder` and `--provider` say, as the keywords of `Web`."""
    chosen: object = list(providers) or None
    if folder is not None:
        # Indexing stops when the command does, so a search waits for all of it.
        table = {"path": str(folder), "wait": _INDEXING_SECONDS}
        chosen = {name: {} for name in providers} | {"folder": table}
    return {"config": click.get_current_context().meta.get(_CONFIG), "providers": chosen}


def open_web(*, folder: str | Path | None = None, providers: Sequence[str] = (), **settings: Any) -> "Web":
    """Return such a `Web`, which is closed when the command ends."""
    web = groundwire.Web(**web_arguments(folder, providers), **settings)
    return click.get_current_context().with_resource(web)


def within(web: "Web", conversation: str | None) -> "Access":
    """Return the conversation, if one was named."""
    return web if conversation is None else web.conversation(conversation)


def when(value: str | datetime) -> datetime:
    """Read an option's date or time in ISO 8601, UTC unless it says otherwise, or an age such as `7d`."""
    if isinstance(value, datetime):
        return value
    units = {"h": "hours", "d": "days", "w": "weeks"}
    try:
        if value[:-1].isdigit() and value[-1] in units:
            return datetime.now(UTC) - timedelta(**{units[value[-1]]: int(value[:-1])})
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{value!r} is neither a date such as 2026-03-31 nor an age such as 7d."
        ) from None
