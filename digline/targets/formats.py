"""Decodes an application's reply: JSON, plain text, server-sent events or NDJSON."""

from __future__ import annotations

import contextlib
import email.message
import json
import re
from typing import Any, NamedTuple

from digline.core.basics.refusal import RefusedError

_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl")
_SIGNALS = ("ping", "done", "end", "close")
_TEXT = ("text/plain", "text/markdown")


class Stream(NamedTuple):
    """A reply that came in pieces. An event that is not JSON is its text."""

    events: list[Any]
    texts: list[str]


def decode(body: bytes, content_type: str) -> Any:
    """A JSON value, which text is too, or a `Stream`. A page of HTML is no answer."""
    header = email.message.Message()
    header["content-type"] = content_type
    kind = header.get_content_type() if content_type else ""
    if kind == "text/event-stream":
        return _events(body)
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(body)
        # Many servers send JSON under the type of text, but the text 15 is no number.
        if kind not in _TEXT or isinstance(value, dict | list | str):
            return value
    if kind in _LINES:
        return _lines(body)
    # Flask and Express call any text HTML.
    is_words = kind == "text/html" and not re.match(rb"\W*[<{[]", body)
    if not (kind in _TEXT or is_words):
        raise RefusedError("the reply is not JSON")
    try:
        return body.decode(header.get_content_charset("utf-8-sig"))
    except (UnicodeError, LookupError):
        raise RefusedError("the reply is not text in the encoding that it names") from None


def _lines(body: bytes) -> Stream:
    try:
        events = [json.loads(line) for line in body.splitlines() if line.strip()]
    except (ValueError, RecursionError):
        raise RefusedError("a line of the reply is not JSON") from None
    return _checked(Stream(events, [event for event in events if isinstance(event, str)]))


def _events(body: bytes) -> Stream:
    import httpx2

    # An event counts only after its blank line, which servers leave off the last one.
    whole = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream"},
        content=body + b"\n\n",
        request=httpx2.Request("POST", "/"),
    )
    written = []
    for event in httpx2.EventSource(whole, max_event_size=None):
        if event.event == "error":
            raise RefusedError("the reply's stream reports an error")
        is_signal = event.data.strip() == "[DONE]" or event.event in _SIGNALS
        if not is_signal or event.data.startswith("{"):  # the last event often has the totals
            written.append(event.data)
    events = [_value(data) for data in written]
    # The pieces of text are either all written as JSON strings, or all sent as they are.
    pieces = [pair for pair in zip(events, written, strict=True) if not isinstance(pair[0], dict)]
    quoted = all(isinstance(value, str) and value != data for value, data in pieces)
    return _checked(Stream(events, [value if quoted else data for value, data in pieces]))


def _value(data: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        if re.match(r'\{"\w+":', data):
            raise RefusedError("an event of the reply is not whole") from None
        return data


def _checked(stream: Stream) -> Stream:
    for event in stream.events:
        if isinstance(event, dict) and (event.get("error") or event.get("type") == "error"):
            raise RefusedError("the reply's stream reports an error")
    return stream
