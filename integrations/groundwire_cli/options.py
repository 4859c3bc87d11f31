"""The options that commands share, and the `Web` that they describe."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import groundwire

if TYPE_CHECKING:
    from groundwire import Access, Web

_INDEXING_SECONDS = 3600


def _remember(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value not in (None, ()):
        context.meta[f"groundwire.{parameter.name}"] = value


def given(name: str) -> Any:
    """Return the value of `--config`, `--folder` or `--provider`, wherever it stood."""
    return click.get_current_context().meta.get(f"groundwire.{name}")


# These go to the `Web`, and not through each command's arguments.
_web_option = partial(click.option, expose_value=False, callback=_remember)
config_option = _web_option("--config", type=click.Path(), metavar="FILE", help="The settings file.")
folder_option = _web_option(
    "--folder", type=click.Path(), metavar="DIR", help="Use this folder's files, not the web."
)
provider_option = _web_option(
    "--provider", metavar="NAME", multiple=True, help="Whom to ask; repeat it for failover."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
fresh_option = click.option("--fresh", is_flag=True, help="Skip the cache.")
read_option = click.option(
    "--read/--no-read",
    default=None,
    help="Searches always, or never, open their top hits. By default the model chooses.",
)
conversation_option = click.option("--conversation", metavar="ID", help="The conversation to continue.")
mode_option = click.option(
    "--mode",
    type=click.Choice(["quick", "agentic", "deep"]),
    default="agentic",
    help="One search, the model's own searches (the default), or a planned report.",
)


def web_arguments() -> dict[str, Any]:
    """Return what `--config`, `--folder` and `--provider` say, as the keywords of `Web`."""
    providers = given("provider")
    if (folder := given("folder")) is not None:
        # Indexing stops when the command does, so a search waits for all of it.
        table = {"path": folder, "wait": _INDEXING_SECONDS}
        providers = {name: {} for name in providers or ()} | {"folder": table}
    return {"config": given("config"), "providers": providers}


def open_web(**settings: Any) -> "Web":
    """Return such a `Web`, which is closed when the command ends."""
    return click.get_current_context().with_resource(groundwire.Web(**web_arguments(), **settings))


def open_access(conversation: str | None) -> "Access":
    """Return the conversation, if one was named."""
    return open_web() if conversation is None else open_web().conversation(conversation)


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
