"""OpenTelemetry spans and metrics. Pass `OpenTelemetry()` in `plugins`, or set `GROUNDWIRE_OTEL=1`."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any

from groundwire import Attempt, CallRecord
from groundwire.plugin import hookimpl, requires

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import Span, TracerProvider

_SECONDS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

_latest: dict[tuple[int, int], object] = {}


class OpenTelemetry:
    """Reports to the given providers, or to the global ones.

    With `content`, spans also hold the query or URL and error messages, which can quote them. They never
    hold a key or a page's text.
    """

    def __init__(
        self,
        *,
        tracer_provider: "TracerProvider | None" = None,
        meter_provider: "MeterProvider | None" = None,
        content: bool = False,
    ) -> None:
        with requires("otel"):
            from opentelemetry import metrics, trace
        self._trace = trace
        self._content = content
        self._destination = id(tracer_provider), id(meter_provider)
        self._tracer = trace.get_tracer("groundwire", tracer_provider=tracer_provider)
        meter = metrics.get_meter("groundwire", meter_provider=meter_provider)
        durations = partial(meter.create_histogram, unit="s", explicit_bucket_boundaries_advisory=_SECONDS)
        self._calls = durations("groundwire.call.duration", description="Searches and fetches")
        self._attempts = durations(
            "groundwire.attempt.duration", description="Requests to providers and fetchers"
        )
        self._cost = meter.create_counter("groundwire.cost", "{USD}", "What requests cost")
        self._saved = meter.create_counter("groundwire.cost.saved", "{USD}", "What cached answers first cost")

    @hookimpl
    def groundwire_on_event(self, event: Attempt | CallRecord) -> None:
        if _latest.get(self._destination) is event:  # The variable and the plugin may both be in use.
            return
        _latest[self._destination] = event
        labels = _labels(event)
        if isinstance(event, Attempt):
            self._attempts.record(event.seconds, labels)
            self._cost.add(event.usd, labels)
            return
        self._calls.record(event.seconds, labels)
        if event.cached:
            self._saved.add(event.usd_saved, labels)
        # The spans are made once the call has ended, from its times, so they add nothing while it runs.
        details = {
            "groundwire.call.id": event.id,
            "groundwire.namespace": event.namespace,
            "groundwire.sources": len(event.sources),
            "groundwire.usd_saved": event.usd_saved,
            **({"groundwire.request": event.request} if self._content else {}),
        }
        call = self._span(f"groundwire.{event.tool}", event, labels | details, None)
        for attempt in event.attempts:
            self._span("groundwire.attempt", attempt, _labels(attempt), self._trace.set_span_in_context(call))

    def _span(
        self, name: str, event: Attempt | CallRecord, attributes: dict[str, Any], parent: "Context | None"
    ) -> "Span":
        kind = self._trace.SpanKind.CLIENT if isinstance(event, Attempt) else self._trace.SpanKind.INTERNAL
        start = round(event.started_at.timestamp() * 1e6) * 1000
        attributes = attributes | {"groundwire.usd": event.usd}
        span = self._tracer.start_span(name, parent, kind, attributes, start_time=start)
        if "error.type" in attributes:
            span.set_status(self._trace.StatusCode.ERROR, event.error if self._content else None)
        span.end(start + round(event.seconds * 1e9))
        return span


def _labels(event: Attempt | CallRecord) -> dict[str, Any]:
    """Return the attributes that have few values, and so suit metrics."""
    labels: dict[str, Any] = {"groundwire.outcome": event.outcome}
    if event.provider:
        labels["groundwire.provider"] = event.provider
    if event.outcome not in ("ok", "cancelled"):
        labels["error.type"] = event.outcome
    if isinstance(event, CallRecord):
        labels |= {"groundwire.tool": event.tool, "groundwire.cached": event.cached}
    return labels


# Without the variable this module has no hook, so calls pay nothing for it.
if os.environ.get("GROUNDWIRE_OTEL", "").lower() in ("1", "true", "yes", "on"):
    groundwire_on_event = OpenTelemetry().groundwire_on_event
