import logging
import os
import subprocess
import sys

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from groundwire import BadRequest
from groundwire_plugins.telemetry import OpenTelemetry
from tests.support.providers import KEY, MockProvider


class Observed:
    def __init__(self, make_web, brave, **options):
        self.brave, self.exporter, self.reader = brave, InMemorySpanExporter(), InMemoryMetricReader()
        self.tracing = TracerProvider(shutdown_on_exit=False)
        self.tracing.add_span_processor(SimpleSpanProcessor(self.exporter))
        meters = MeterProvider([self.reader], shutdown_on_exit=False)
        plugin = OpenTelemetry(tracer_provider=self.tracing, meter_provider=meters, **options)
        self.web = make_web(providers={"brave": brave.settings}, plugins=[plugin])

    def points(self, name):
        (scope,) = self.reader.get_metrics_data().resource_metrics[0].scope_metrics
        return next(metric for metric in scope.metrics if metric.name == name).data.data_points

    def everything_after_a_success_and_a_failure(self):
        self.web.conversation("private-name").search("private query")
        self.brave.fail = [(422, {"error": {"detail": f"refused private words of {KEY}"}})]
        with pytest.raises(BadRequest, match="private words"):
            self.web.search("private query two")
        spans = "".join(span.to_json() for span in self.exporter.get_finished_spans())
        return spans + self.reader.get_metrics_data().to_json()


@pytest.fixture
def observed(make_web):
    with MockProvider("brave") as brave:
        yield lambda **options: Observed(make_web, brave, **options)


async def test_a_call_and_its_attempts_nest_under_the_callers_span(observed):
    seen = observed()
    seen.brave.fail = ["outage"]
    with seen.tracing.get_tracer("app").start_as_current_span("turn"):
        await seen.web.asearch("a")
        seen.web.search("a")
    call, failed, answered, hit, turn = seen.exporter.get_finished_spans()
    assert (call.name, failed.name) == ("groundwire.search", "groundwire.attempt")
    assert call.parent.span_id == hit.parent.span_id == turn.context.span_id
    assert failed.parent.span_id == answered.parent.span_id == call.context.span_id
    assert call.start_time <= failed.start_time < failed.end_time < answered.start_time < call.end_time
    assert (failed.status.status_code, failed.attributes["error.type"]) == (StatusCode.ERROR, "outage")
    assert call.status.status_code == StatusCode.UNSET
    assert [span.attributes["groundwire.cached"] for span in (call, hit)] == [False, True]
    assert [r.id for r in seen.web.records()] == [
        span.attributes["groundwire.call.id"] for span in (hit, call)
    ]


def test_metrics_count_calls_hits_and_money(observed):
    seen = observed()
    for query in "aaab":
        seen.web.search(query)
    calls = {p.attributes["groundwire.cached"]: p.count for p in seen.points("groundwire.call.duration")}
    assert calls == {False: 2, True: 2}
    assert [point.count for point in seen.points("groundwire.attempt.duration")] == [2]
    for name in ("groundwire.cost", "groundwire.cost.saved"):
        assert [(p.attributes["groundwire.provider"], p.value) for p in seen.points(name)] == [
            ("brave", 0.01)
        ]


def test_neither_telemetry_nor_logs_hold_a_key_or_content(observed, caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.DEBUG, "groundwire")
    told = observed().everything_after_a_success_and_a_failure() + caplog.text
    assert "bad_request" in told
    assert not [secret for secret in (KEY, "private", "Snippet", "site1.example") if secret in told]


def test_content_adds_requests_and_errors_but_no_key(observed):
    told = observed(content=True).everything_after_a_success_and_a_failure()
    assert "private query" in told
    assert "private words" in told
    assert KEY not in told
    assert "Snippet" not in told


@pytest.mark.parametrize(("value", "expected"), [("", "0 False"), ("1", "1 True")])
def test_only_the_variable_turns_it_on(value, expected):
    script = """import sys, groundwire
print(sum(p.kind == "observer" for p in groundwire.Web().plugins()), "opentelemetry" in sys.modules)"""
    environment = {**os.environ, "GROUNDWIRE_OTEL": value}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()
        == expected
    )


def test_two_plugins_with_one_destination_report_once(make_web, brave):
    exporter, tracing = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    plugins = [OpenTelemetry(tracer_provider=tracing) for _ in range(2)]
    make_web(providers={"brave": brave.settings}, plugins=plugins).search("tea")
    assert [span.name for span in exporter.get_finished_spans()] == [
        "groundwire.search",
        "groundwire.attempt",
    ]
