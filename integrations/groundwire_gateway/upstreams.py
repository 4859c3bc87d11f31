"""The models behind the gateway."""

from typing import Any, cast

from groundwire import Web
from groundwire.history import ModelClient
from groundwire.plugin import HistoryAdapter, service_client
from groundwire.serving import Rejected


class Upstreams:
    """The entries of `[models]`. Presets are not served unasked: they would spend keys in the environment."""

    def __init__(self, web: Web) -> None:
        self.http = service_client()
        self._default = web.settings.server.default_model
        names = [*web.settings.models, *filter(None, [self._default])]
        self.models = {name: web.model(name, self.http) for name in names}
        self.readers = {
            protocol: cast("HistoryAdapter[Any]", web.adapter(protocol))
            for protocol in ("responses", "anthropic")
        }

    def find(self, name: object) -> ModelClient:
        """Return the model that a request names."""
        if not isinstance(name, str):
            raise Rejected("model: name one of the gateway's models.", 400)
        if model := self.models.get(name) or self.models.get(self._default or ""):
            return model
        served = f"It has {', '.join(self.models)}." if self.models else "It has none yet."
        raise Rejected(
            f"The gateway has no model named {name[:100]!r}. {served} "
            "Add it to [models], or set server.default_model.",
            404,
        )
