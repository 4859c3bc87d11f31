from ._base.clean import html_to_text as html_to_text, strip_invisible as strip_invisible
from ._base.countries import COUNTRY_NAMES as COUNTRY_NAMES
from ._base.dates import parse_date as parse_date
from ._contracts.adapter import (
    HistoryAdapter as HistoryAdapter,
    ModelTurn as ModelTurn,
    ProtocolAdapter as ProtocolAdapter,
    StreamReader as StreamReader,
)
from ._contracts.fetcher import Fetcher as Fetcher, Gate as Gate, PageRequest as PageRequest
from ._contracts.hooks import Event as Event, hookimpl as hookimpl
from ._contracts.model_errors import model_error as model_error
from ._contracts.plugin import (
    Context as Context,
    NoSettings as NoSettings,
    Plugin as Plugin,
    Spec as Spec,
    requires as requires,
)
from ._contracts.provider import (
    BilledOutage as BilledOutage,
    Capabilities as Capabilities,
    Found as Found,
    Hit as Hit,
    ProviderSettings as ProviderSettings,
    Query as Query,
    SearchProvider as SearchProvider,
    find_rows as find_rows,
    read_hits as read_hits,
)
from ._contracts.ranker import Ranker as Ranker
from ._contracts.reader import Body as Body, Reader as Reader, Readers as Readers, ReaderSpec as ReaderSpec
from ._contracts.service import HttpService as HttpService, ServiceSettings as ServiceSettings, dig as dig
from ._contracts.stores import (
    AccountTotal as AccountTotal,
    CacheBackend as CacheBackend,
    JournalEntry as JournalEntry,
    Pin as Pin,
    PinningBackend as PinningBackend,
    RecordFilter as RecordFilter,
    RecordStore as RecordStore,
    Spend as Spend,
    SpendTotal as SpendTotal,
    Stored as Stored,
    UsageTotal as UsageTotal,
    copy_records as copy_records,
)
from ._contracts.usage import UsageTally as UsageTally
from ._fetch.quotas import ThreadQuota as ThreadQuota
from ._models.endpoints import bearer_token as bearer_token
from ._net.service_client import service_client as service_client
from ._reader.html import (
    html_to_markdown as html_to_markdown,
    parse_html as parse_html,
    read_web_page as read_web_page,
)
from ._reader.pdf.text import read_pdf as read_pdf
from ._runtime.forking import during_fork as during_fork
from ._text.blocks import fenced as fenced
from ._text.links import (
    MARKDOWN_LINK as MARKDOWN_LINK,
    without_links as without_links,
    without_targets as without_targets,
)
from ._text.units import SENTENCE_END as SENTENCE_END, split_spans as split_spans
from ._text.words import terms as terms
from ._types.documents import Download as Download, Lead as Lead
from ._types.options import Location as Location
from ._types.records import Attempt as Attempt, CallRecord as CallRecord, Usage as Usage
