"""Spans and log records, as OTLP's JSON and the SDK's console exporters write them."""

from __future__ import annotations

import base64
import datetime
import re
from typing import Any, NamedTuple

#: The keys under which OTLP nests its records. Protobuf's JSON may have either spelling.
WRAPPERS = frozenset(
    {"resourceSpans", "scopeSpans", "spans", "resourceLogs", "scopeLogs", "logRecords"}
    | {"resource_spans", "scope_spans", "resource_logs", "scope_logs", "log_records"}
    | {"batches", "instrumentationLibrarySpans"}
)
#: An object with no other keys is a wrapper whose empty array was left out, or holds metrics.
_NO_RECORD = {"resource", "scope", "schemaUrl", "schema_url", "resourceMetrics", "resource_metrics"}
_SPAN_TIMES = ("endTimeUnixNano", "end_time_unix_nano", "end_time")
_LOG_TIMES = (
    *("timeUnixNano", "time_unix_nano", "timestamp"),
    *("observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp"),
)


class LogEvent(NamedTuple):
    """A log record, or an event of a span."""

    name: str
    attributes: dict[str, Any]
    body: Any = None


class Span(NamedTuple):
    """A span, or one log record as the only event of the span in which it was written.

    :param time: When it ended, in nanoseconds.
    :param lost_attributes: The SDK dropped some, as it does beyond its limit.
    """

    trace_id: str
    id: str
    time: int
    attributes: dict[str, Any]
    events: list[LogEvent]
    lost_attributes: bool = False


def is_empty_wrapper(record: dict[str, Any]) -> bool:
    return record.keys() <= _NO_RECORD


def read_span(record: dict[str, Any]) -> Span | None:
    """None for a record that is neither a span nor a log record."""
    ids = record["context"] if isinstance(record.get("context"), dict) else record
    trace_id = normal_id(_first(ids, "traceId", "trace_id") or "")
    span_id = normal_id(_first(ids, "spanId", "span_id") or "")
    time = _nanoseconds(_first(record, *_SPAN_TIMES, *_LOG_TIMES) or 0)
    if trace_id and span_id and "name" in record and "body" not in record:
        events = list(map(_event, record.get("events") or ()))
        dropped = _first(record, "droppedAttributesCount", "dropped_attributes_count")
        return Span(trace_id, span_id, time, _attributes(record), events, bool(dropped))
    if _first(record, *_LOG_TIMES, "traceId") and not record.keys().isdisjoint(
        ("body", "eventName", "attributes")
    ):
        return Span(trace_id, span_id, time, {}, [_event(record)])
    return None


def normal_id(written: object) -> str:
    """An id in lower-case hex, also when it was written in base64. Zeros are no id."""
    text = str(written).strip()
    if re.fullmatch(r"[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=", text):
        text = base64.b64decode(text).hex()
    elif re.fullmatch(r"(0x)?[0-9a-fA-F]{16,32}", text):
        text = text.lower().removeprefix("0x")
    return text if text.strip("0") else ""


def _first(record: dict[str, Any], *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) not in (None, "", 0, "0")), None)


def _nanoseconds(time: Any) -> int:
    if isinstance(time, str) and not time.isdecimal():
        return int(datetime.datetime.fromisoformat(time).timestamp() * 1e9)
    return int(time)


def _event(record: dict[str, Any]) -> LogEvent:
    attributes = _attributes(record)
    name = _first(record, "eventName", "event_name", "name") or attributes.get("event.name", "")
    return LogEvent(str(name), attributes, _value(record.get("body")))


def _attributes(record: dict[str, Any]) -> dict[str, Any]:
    given = record.get("attributes") or {}
    return given if isinstance(given, dict) else _pairs(given)


def _pairs(pairs: list[dict[str, Any]]) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs}


def _value(typed: Any) -> Any:
    """What an AnyValue of OTLP holds. The console exporters write plain values."""
    if not isinstance(typed, dict) or len(typed) > 1:
        return typed
    if not typed:
        return None
    [(kind, value)] = typed.items()
    if not kind.endswith(("Value", "_value")):
        return typed
    if kind.startswith("array"):
        return list(map(_value, value.get("values", ())))
    if kind.startswith("kvlist"):
        return _pairs(value.get("values", ()))
    return int(value) if kind.startswith("int") else value
