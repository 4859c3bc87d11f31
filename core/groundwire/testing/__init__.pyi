from .caches import CacheBackendContract as CacheBackendContract
from .plugins import make_plugin as make_plugin
from .records import RecordStoreContract as RecordStoreContract
