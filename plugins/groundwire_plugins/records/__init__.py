"""The built-in record stores."""

from groundwire.plugin import Spec, hookimpl


@hookimpl
def groundwire_record_stores() -> list[Spec]:
    return [
        Spec("sqlite", "groundwire_plugins.records.sqlite:SqliteRecords"),
        Spec("memory", "groundwire_plugins.records.memory:MemoryRecords", fallback=True),
        Spec("postgres", "groundwire_plugins.records.postgres:PostgresRecords", extra="postgres"),
    ]
