"""Decodes an application's reply: JSON, plain text, server-sent events or NDJSON."""

from __future__ import annotations

import contextlib
import email.message
import json
import re
from typing import Any, NamedTuple

from digline.core.basics.refusal import RefusedError
from digline.llm.apis.base import is_error
from digline.llm.apis.framing import split_server_sent_events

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
    # An event counts only after its blank line, which servers leave off the last one.
    written = []
    for name, data in split_server_sent_events(body.decode("utf-8", "replace") + "\n\n"):
        if name == "error":
            raise RefusedError("the reply's stream reports an error")
        is_signal = data.strip() == "[DONE]" or name in _SIGNALS
        if not is_signal or data.startswith("{"):  # the last event often has the totals
            written.append(data)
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
        if isinstance(event, dict) and is_error(event):
            raise RefusedError("the reply's stream reports an error")
    return stream
