"""Running the application's own tools. Whatever they return or raise becomes a result without keys."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import attrs
import msgspec

from groundwire._base.secrets import Secrets
from groundwire._base.values import plain
from groundwire._models.rationing import failed
from groundwire._types.messages import Json, ToolCall
from groundwire._types.results import ToolOutput

log = logging.getLogger("groundwire")


@attrs.frozen
class HandlerCall:
    """A call of one of the application's own tools."""

    call: ToolCall
    handler: Callable[..., Any]
    secrets: Secrets

    def run(self) -> ToolOutput:
        try:
            value = self._start()
            return self._output(asyncio.run(_awaited(value)) if inspect.isawaitable(value) else value)
        except Exception as error:
            return self._failure(error)

    async def arun(self) -> ToolOutput:
        try:
            is_async = inspect.iscoroutinefunction(self.handler)
            value = self._start() if is_async else await asyncio.to_thread(self._start)
            return self._output(await value if inspect.isawaitable(value) else value)
        except Exception as error:
            return self._failure(error)

    def _start(self) -> Any:
        return self.handler(**msgspec.json.decode(self.call.arguments, type=Json))

    def _output(self, value: object) -> ToolOutput:
        if not isinstance(value, ToolOutput):
            text = value if isinstance(value, str) else msgspec.json.encode(plain(value)).decode()
            value = ToolOutput(text=text)
        return attrs.evolve(value, text=self.secrets.redact_content(value.text))

    def _failure(self, error: Exception) -> ToolOutput:
        message = self.secrets.redact(f"{self.call.name} failed: {type(error).__name__}: {error}")
        log.warning("The handler of %s", message)
        return failed(message)


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value
