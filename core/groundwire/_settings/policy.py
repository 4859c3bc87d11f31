"""The operator's policy, which follows the settings file while a process runs."""

import time
from functools import reduce
from pathlib import Path

import attrs

from groundwire._base.domains import DomainRules
from groundwire._settings.layers import Layer, file_layer
from groundwire._settings.schema import PolicySettings, Settings
from groundwire._settings.structure import refuse_unknown, structure
from groundwire.errors import ConfigError, InvalidRequest, PolicyRefused


class LivePolicy:
    """The intersection of the policies in the file, the environment and the arguments."""

    def __init__(self, path: Path, file: Layer, overrides: list[Layer]) -> None:
        self._path = path
        self._overrides = overrides
        self._seen: tuple[int, int, int] | None = None
        self._adopt(file)

    def domains(self) -> DomainRules:
        """Return the rules in force now, or raise if web access is off.

        A file that no longer parses stops calls too: its author may have been trying to stop them.
        """
        self._follow_file()
        if self._disabled_by:
            raise PolicyRefused(f"Web access is turned off (policy.enabled is false in {self._disabled_by}).")
        return self._domains

    def as_settings(self) -> PolicySettings:
        """Return the policy as it was last read."""
        return PolicySettings(
            enabled=not self._disabled_by,
            allowed_domains=tuple(sorted(self._domains.allowed or ())),
            blocked_domains=tuple(sorted(self._domains.blocked)),
        )

    def _follow_file(self) -> None:
        try:
            status = self._path.stat()
        except OSError:
            return
        version = status.st_ino, status.st_mtime_ns, status.st_size
        # An editor empties the file before it writes it; that moment must not lift the policy.
        if version != self._seen and (status.st_size or time.time() - status.st_mtime > 1):
            self._adopt(file_layer(self._path))
            self._seen = version

    def _adopt(self, file: Layer) -> None:
        # A misspelt or missing `[policy]` heading must not pass for a file with no policy.
        refuse_unknown(file.table, attrs.fields_dict(Settings))
        policies = [
            (layer, structure(PolicySettings, layer.table.get("policy", {}), "policy"))
            for layer in (file, *self._overrides)
        ]
        try:
            rules = [DomainRules.parse(p.allowed_domains, p.blocked_domains) for _, p in policies]
        except InvalidRequest as error:
            raise ConfigError(f"Bad setting in [policy]: {error}") from None
        self._domains = reduce(DomainRules.narrowed, rules)
        off = (
            "the settings file" if layer is file else layer.origin for layer, p in policies if not p.enabled
        )
        self._disabled_by = next(off, None)
