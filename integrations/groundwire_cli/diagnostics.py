"""`groundwire doctor` and `groundwire plugins`."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import attrs
import click

import groundwire
from groundwire.integration import duration
from groundwire_cli import options, output
from groundwire_cli.output import Exit

if TYPE_CHECKING:
    from groundwire import Attempt, ModelCheck, PluginInfo, SettingOrigin, Web

T = TypeVar("T")


@attrs.define
class _Diagnosis:
    home: str | None
    providers: list[str]
    settings: list["SettingOrigin"]
    plugins: list["PluginInfo"]
    probes: list["Attempt"]
    models: list["ModelCheck"]
    problems: list[str]
    ok: bool


@click.command()
@click.option("--probe", is_flag=True, help="Make one real search of each provider, which may be billed.")
@click.option("--model", "models", metavar="NAME", multiple=True, help="Try a tool round trip on this model.")
@click.option("--all", "everything", is_flag=True, help="List the settings left at their defaults too.")
@options.json_option
def doctor(probe: bool, models: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Show the settings, keys and plugins in force, and test them.

    No provider or model is asked without --probe or --model. The exit code is 1 if something is wrong.
    """
    web = options.open_web()
    with output.working("Checking"):
        report = _examine(web, probe, models)
    if as_json:
        models_as_json = [check.as_dict() for check in report.models]
        output.show_json(attrs.asdict(report, recurse=False) | {"models": models_as_json})
    else:
        _show_setup(report, everything)
        _show_findings(report, is_offline=web.settings.cache.offline)
    if not report.ok:
        raise click.exceptions.Exit(Exit.CHECK_FAILED)


def _examine(web: "Web", probe: bool, models: tuple[str, ...]) -> _Diagnosis:
    problems: list[str] = []

    def tried(look: Callable[[], list[T] | None]) -> list[T]:
        """One fault must not hide the rest of the report."""
        try:
            return look() or []
        except groundwire.GroundwireError as error:
            if str(error) not in problems:
                problems.append(str(error))
            return []

    plugins = tried(web.plugins)
    problems += [
        f"The plugin {p.name} from {p.distribution} would not load: {p.error}" for p in plugins if p.error
    ]
    providers, settings = tried(web.active_providers), tried(web.explain_settings)
    faults = tried(lambda: groundwire.find_problems(web))
    problems += [str(fault) for fault in faults if str(fault) not in problems]
    if not faults:  # The servers would only meet the first of them again.
        tried(lambda: _make_server(web))
    probes = tried(web.probe) if probe else []
    checks = [groundwire.check_model(web, name) for name in models]
    ok = not problems and all(attempt.outcome == "ok" for attempt in probes) and all(c.ok for c in checks)
    home = str(web.home) if web.home else None
    return _Diagnosis(home, providers, settings, plugins, probes, checks, problems, ok)


def _make_server(web: "Web") -> None:
    """Make the gateway where the settings are for a server. Those that MCP shares need either extra."""
    server = web.settings.server
    if server == type(server)():
        return
    try:
        from groundwire_gateway import create_app
    except groundwire.MissingExtra:
        if server.default_model or server.secret:
            raise
        import groundwire_mcp

        groundwire_mcp.create_app(web)
    else:
        create_app(web)


def _show_setup(report: _Diagnosis, everything: bool) -> None:
    makers = [plugin.distribution for plugin in report.plugins if not plugin.error]
    overview = {
        "Providers": ", ".join(report.providers) or "none",
        "Data": report.home or "in memory, as the data folder cannot be written",
        "Plugins": ", ".join(f"{makers.count(maker)} from {maker}" for maker in dict.fromkeys(makers)),
    }
    for name, value in overview.items():
        output.show((f"{name:<11}", "bold dim"), value)
    output.show()
    rows: list[list[output.Span]] = [
        [
            s.key,
            s.value if isinstance(s.value, str) else json.dumps(s.value, ensure_ascii=False),
            (s.origin, "dim"),
        ]
        for s in report.settings
        if everything or s.origin != "default"
    ]
    if rows:
        output.show_table(["Setting", "Value", "From"], rows)
    if len(rows) < len(report.settings):
        output.show(
            (f"{len(report.settings) - len(rows)} settings have their defaults; --all lists them.", "dim")
        )


def _show_findings(report: _Diagnosis, *, is_offline: bool) -> None:
    findings = [(False, problem) for problem in report.problems]
    for attempt in report.probes:
        worked = attempt.outcome == "ok"
        how = f"answered in {duration(attempt.seconds)}" if worked else attempt.error or attempt.outcome
        findings.append((worked, f"{attempt.provider}: {how}"))
    for check in report.models:
        where = "" if check.ok else f", at the {check.layer} layer"
        findings.append((check.ok, f"{check.model}{where}: {check.message}"))
    output.show()
    more = (
        "Offline mode is on, so no web provider is asked."
        if is_offline
        else "--probe also tries each provider."
    )
    for fine, finding in findings or [(True, f"No problem found. {more}")]:
        output.show(("ok    ", "green") if fine else ("FAIL  ", "bold red"), finding)


@click.command()
@options.json_option
def plugins(as_json: bool) -> None:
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
