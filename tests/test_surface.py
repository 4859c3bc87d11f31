"""The public names are chosen: adding or removing one means changing this file."""

import ast
import importlib
import inspect
import pkgutil
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

PUBLIC = {
    "groundwire": """
        Access Action AddressRefused Answer AskOptions Attempt BadKey BadRequest Budget BudgetExceeded
        CacheSettings CallRecord Citation CitationCheck ClaimCheck ConfigError ContextFull Conversation
        ConsentRequired
        ConversionError DeadlineExceeded Document Enforcement Evidence FetchError FetchOptions FetchSettings
        GroundwireError HttpError InvalidRequest KeySettings Location LoginRequired MissingExtra ModelCheck
        ModelError ModelSettings NeedsBrowser NoCredit NotCached Opinion Outage Outcome Page PluginError
        Passage PassageSettings
        PluginInfo PolicyRefused PolicySettings Progress ProviderError QuotaSpent Quotation RecordSettings
        Refused SYSTEM_PROMPT SearchOptions SearchResults SearchSettings ServerSettings SettingOrigin
        Settings Source Spent Step StoreError Throttled TooLarge ToolOptions ToolOutput ToolSpec Toolbox
        Tools Turn UnknownUrl Unreachable UnreadablePage UnsupportedContent Usage Verification Web
        canonical_url check_claim check_model convert decode_text find_citations find_problems read_document
        compact read_html select_passages verify
    """,
    "groundwire.plugin": """
        Lead
        Attempt BilledOutage CacheBackend CallRecord Capabilities Context Download Event Fetcher Found Gate
        HistoryAdapter Hit HttpService JournalEntry Location MARKDOWN_LINK ModelTurn NoSettings PageRequest
        Plugin ProtocolAdapter ProviderSettings Query RecordFilter RecordStore SENTENCE_END SearchProvider
        ServiceSettings Spec Spend SpendTotal Stored StreamReader ThreadQuota Usage UsageTotal bearer_token
        copy_records dig during_fork find_rows hookimpl html_to_text model_error parse_date read_hits
        requires service_client split_spans strip_invisible terms
        Body Reader ReaderSpec Readers html_to_markdown parse_html read_pdf read_web_page without_links
        fenced
        Ranker without_targets AccountTotal COUNTRY_NAMES UsageTally Pin PinningBackend
    """,
    "groundwire.history": """
        CallIds Citation HostedCall HostedHit Json Media Message ModelClient NamedTool Opaque OutputFormat
        Part ReasoningDelta Reply Request Role StopReason StreamEvent Text TextDelta Tokens ToolCall
        ToolChoice ToolResult paired
    """,
    "groundwire.testing": """
        CacheBackendContract FakeProvider FakeWeb FetcherContract HistoryAdapterContract HttpReply HttpRequest
        LocalProviderContract ProtocolAdapterContract ProviderContract RecordStoreContract ScriptedModel
        ClaimingFetcherContract ReaderContract ServiceFetcherContract call make_plugin RankerContract
        ServiceRankerContract
    """,
    "groundwire.serving": """
        ASGIApp AsgiMessage Guard HttpProtocol KeyHolder Receive Rejected Scope Send check_address send_json
    """,
}
PROVISIONAL = "groundwire.integration"

# What the manual of 0.1.0 shows. Programs rely on these, so none may go.
RELEASED = {
    "groundwire": """
        AddressRefused Answer Attempt BadKey BadRequest Budget BudgetExceeded CallRecord ConfigError
        ConversionError DeadlineExceeded Document Evidence GroundwireError HttpError Location LoginRequired
        ModelError NeedsBrowser NoCredit NotCached Outage Page PluginError PolicyRefused ProviderError
        SYSTEM_PROMPT Settings Step StoreError Throttled TooLarge ToolOutput Toolbox Turn UnknownUrl
        Unreachable UnreadablePage UnsupportedContent Web canonical_url check_claim check_model convert
        decode_text find_citations read_document read_html select_passages verify
    """,
    "groundwire.plugin": """
        Attempt CacheBackend CallRecord Capabilities Download Fetcher Found HistoryAdapter Hit Location
        ModelTurn Plugin ProtocolAdapter ProviderSettings Query RecordStore SearchProvider ServiceSettings
        Spec dig find_rows hookimpl parse_date read_hits requires service_client
    """,
    "groundwire.history": "CallIds ToolCall",
    "groundwire.testing": """
        CacheBackendContract FakeProvider FakeWeb FetcherContract HistoryAdapterContract HttpReply HttpRequest
        LocalProviderContract ProtocolAdapterContract ProviderContract RecordStoreContract ScriptedModel
        ServiceFetcherContract call make_plugin
    """,
    "groundwire_langchain": "WebFetchTool WebSearchTool get_tools",
    "groundwire_llamaindex": "WebToolSpec get_tools",
    "groundwire_mcp": "create_app create_server",
    "groundwire_plugins.caches.sqlite": "SqliteCache",
    "groundwire_gateway": "create_app",
    "groundwire_plugins.telemetry": "OpenTelemetry",
}

# Users never call these constructors, so only the arguments that become attributes are shown to them.
MADE_BY_A_WEB = {"Access", "ModelClient", "Toolbox"}


def exported(module_name):
    module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in module.__all__}


@pytest.mark.parametrize("module", PUBLIC)
def test_a_module_exports_exactly_its_chosen_names(module):
    assert sorted(exported(module)) == sorted(PUBLIC[module].split())


def test_there_is_no_other_public_module():
    found = {f"groundwire.{each.name}" for each in pkgutil.iter_modules([str(ROOT / "core" / "groundwire")])}
    public = {name for name in found if "._" not in name} | {"groundwire"}
    assert public == {*PUBLIC, PROVISIONAL, "groundwire.errors"}


def test_the_provisional_names_resolve():
    assert exported(PROVISIONAL)


@pytest.mark.parametrize("module", RELEASED)
def test_what_the_released_manual_shows_still_imports(module):
    imported = importlib.import_module(module)
    assert [name for name in RELEASED[module].split() if not hasattr(imported, name)] == []


@cache
def source_of(module_name):
    return ast.parse(inspect.getsource(sys.modules[module_name]))


def shown_by(definition):
    """Yield the annotations that a user of a function or a class can see."""
    match definition:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) if is_public(name):
            yield from (node.annotation for node in ast.walk(definition.args) if isinstance(node, ast.arg))
            yield definition.returns
        case ast.AnnAssign(target=ast.Name(id=name)) if is_public(name):
            yield definition.annotation
        case ast.ClassDef():
            for member in definition.body:
                if definition.name in MADE_BY_A_WEB and getattr(member, "name", None) == "__init__":
                    kept = {node.attr for node in ast.walk(member) if isinstance(node, ast.Attribute)}
                    yield from (each.annotation for each in member.args.args if each.arg in kept)
                else:
                    yield from shown_by(member)


def is_public(name):
    return not name.startswith("_") or name.endswith("__")


def names_in(annotation):
    match annotation:
        case ast.Name():
            yield annotation.id
        case ast.Constant(value=str(quoted)):
            yield from names_in(ast.parse(quoted))
        case None | ast.Call() | ast.Subscript(value=ast.Name(id="Literal")):
            pass
        case _:
            for inner in ast.iter_child_nodes(annotation):
                yield from names_in(inner)


def classes_behind(name, module_name, followed=()):
    """Yield the core's classes that a name stands for in a module, looking through imports and aliases."""
    if (name, module_name) in followed:
        return
    followed = (*followed, (name, module_name))
    for node in ast.walk(source_of(module_name)):
        match node:
            case ast.ClassDef() if node.name == name:
                yield getattr(sys.modules[module_name], name)
            case ast.ImportFrom(module=origin) if origin.startswith("groundwire"):
                for alias in node.names:
                    if (alias.asname or alias.name) == name:
                        yield from classes_behind(
                            alias.name, importlib.import_module(origin).__name__, followed
                        )
            case ast.Assign(targets=[ast.Name() as target]) | ast.AnnAssign(target=ast.Name() as target) if (
                target.id == name and node.col_offset == 0
            ):
                for inner in names_in(node.value):
                    yield from classes_behind(inner, module_name, followed)


def test_every_type_in_a_public_signature_is_exported():
    public = [value for module in (*PUBLIC, PROVISIONAL) for value in exported(module).values()]
    owners = {
        owner
        for module in PUBLIC
        for value in exported(module).values()
        if inspect.isclass(value) or inspect.isfunction(value)
        for owner in getattr(value, "__mro__", [value])
        if owner.__module__.startswith("groundwire")
    }
    hidden = {
        f"{cls.__name__}, in {owner.__name__}"
        for owner in owners
        for definition in source_of(owner.__module__).body
        if getattr(definition, "name", None) == owner.__name__
        for annotation in shown_by(definition)
        for name in names_in(annotation)
        for cls in classes_behind(name, owner.__module__)
        if cls not in public
    }
    assert sorted(hidden) == []
