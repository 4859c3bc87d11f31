from ._ask.answer import Action as Action, Answer as Answer, AskOptions as AskOptions, Step as Step
from ._ask.model_check import ModelCheck as ModelCheck
from ._base.urls import canonical_url as canonical_url
from ._reader.charsets import decode_text as decode_text
from ._reader.html import read_html as read_html
from ._runtime.readers import read_document as read_document
from ._runtime.registry import PluginInfo as PluginInfo
from ._settings.schema import (
    Budget as Budget,
    CacheSettings as CacheSettings,
    FetchSettings as FetchSettings,
    KeySettings as KeySettings,
    ModelSettings as ModelSettings,
    PassageSettings as PassageSettings,
    PolicySettings as PolicySettings,
    RecordSettings as RecordSettings,
    SearchSettings as SearchSettings,
    ServerSettings as ServerSettings,
    Settings as Settings,
)
from ._text.passages import select_passages as select_passages
from ._tools.runner import Tools as Tools, Turn as Turn
from ._tools.toolbox import Toolbox as Toolbox
from ._types.documents import Document as Document
from ._types.messages import Citation as Citation
from ._types.options import (
    FetchOptions as FetchOptions,
    Location as Location,
    SearchOptions as SearchOptions,
    ToolOptions as ToolOptions,
)
from ._types.records import (
    Attempt as Attempt,
    CallRecord as CallRecord,
    Evidence as Evidence,
    Spent as Spent,
    Usage as Usage,
)
from ._types.results import (
    Enforcement as Enforcement,
    Page as Page,
    Passage as Passage,
    SearchResults as SearchResults,
    Source as Source,
    ToolOutput as ToolOutput,
)
from ._types.tools import SYSTEM_PROMPT as SYSTEM_PROMPT, ToolSpec as ToolSpec
from ._verify.claims import ClaimCheck as ClaimCheck, check_claim as check_claim
from ._verify.references import find_citations as find_citations
from ._verify.report import (
    CitationCheck as CitationCheck,
    Opinion as Opinion,
    Quotation as Quotation,
    Verification as Verification,
)
from ._verify.verify import verify as verify
from ._web.access import Access as Access, Conversation as Conversation
from ._web.batch import Outcome as Outcome, Progress as Progress
from ._web.diagnostics import (
    SettingOrigin as SettingOrigin,
    check_model as check_model,
    find_problems as find_problems,
)
from ._web.web import Web as Web, compact as compact, convert as convert
from .errors import (
    AddressRefused as AddressRefused,
    BadKey as BadKey,
    BadRequest as BadRequest,
    BudgetExceeded as BudgetExceeded,
    ConfigError as ConfigError,
    ConsentRequired as ConsentRequired,
    ContextFull as ContextFull,
    ConversionError as ConversionError,
    DeadlineExceeded as DeadlineExceeded,
    FetchError as FetchError,
    GroundwireError as GroundwireError,
    HttpError as HttpError,
    InvalidRequest as InvalidRequest,
    LoginRequired as LoginRequired,
    MissingExtra as MissingExtra,
    ModelError as ModelError,
    NeedsBrowser as NeedsBrowser,
    NoCredit as NoCredit,
    NotCached as NotCached,
    Outage as Outage,
    PluginError as PluginError,
    PolicyRefused as PolicyRefused,
    ProviderError as ProviderError,
    QuotaSpent as QuotaSpent,
    Refused as Refused,
    StoreError as StoreError,
    Throttled as Throttled,
    TooLarge as TooLarge,
    UnknownUrl as UnknownUrl,
    Unreachable as Unreachable,
    UnreadablePage as UnreadablePage,
    UnsupportedContent as UnsupportedContent,
)

__version__: str
