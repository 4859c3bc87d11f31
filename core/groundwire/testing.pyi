from ._testing.adapters import (
    HistoryAdapterContract as HistoryAdapterContract,
    ProtocolAdapterContract as ProtocolAdapterContract,
)
from ._testing.caches import CacheBackendContract as CacheBackendContract
from ._testing.fakes import FakeProvider as FakeProvider, FakeWeb as FakeWeb
from ._testing.fetchers import (
    ClaimingFetcherContract as ClaimingFetcherContract,
    FetcherContract as FetcherContract,
    ServiceFetcherContract as ServiceFetcherContract,
)
from ._testing.models import ScriptedModel as ScriptedModel, call as call
from ._testing.plugins import make_plugin as make_plugin
from ._testing.providers import (
    LocalProviderContract as LocalProviderContract,
    ProviderContract as ProviderContract,
)
from ._testing.rankers import (
    RankerContract as RankerContract,
    ServiceRankerContract as ServiceRankerContract,
)
from ._testing.readers import ReaderContract as ReaderContract
from ._testing.records import RecordStoreContract as RecordStoreContract
from ._testing.services import HttpReply as HttpReply, HttpRequest as HttpRequest
