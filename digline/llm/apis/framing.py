"""How a streamed reply is cut into events on the wire."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

_LINE_END = re.compile(r"\r\n?")


class Event(NamedTuple):
    """One event of a stream. Its `data` is a JSON object, or else text such as "[DONE]"."""

    name: str | None
    data: dict[str, Any] | str


class Framing(NamedTuple):
    """A format of streams.

    :param parse: The events in a body. One that was cut off before its end is left out.
    :param render: An event as a server sends it.
    """

    content_type: str
    parse: Callable[[bytes], list[Event]]
    render: Callable[[Event], bytes]


def split_server_sent_events(text: str) -> Iterator[tuple[str | None, str]]:
    """The name and the data of each event that has its closing blank line."""
    for block in _LINE_END.sub("\n", text.removeprefix("\ufeff")).split("\n\n")[:-1]:
        name, lines = None, []
        for line in block.split("\n"):
            field, _, value = line.partition(":")
            if field == "event":
                name = value.strip()
            elif field == "data":
                lines.append(value.removeprefix(" "))
        if lines or name == "error":
            yield name, "\n".join(lines)


def _parse_server_sent(body: bytes) -> list[Event]:
    return [
        Event(name, msgspec.json.decode(data) if data[:1] == "{" else data)
        for name, data in split_server_sent_events(body.decode())
    ]


def _render_server_sent(event: Event) -> bytes:
    data = event.data.encode() if isinstance(event.data, str) else msgspec.json.encode(event.data)
    head = f"event: {event.name}\n".encode() if event.name else b""
    return head + b"data: " + data.replace(b"\n", b"\ndata: ") + b"\n\n"


def _parse_lines(body: bytes) -> list[Event]:
    *lines, last = body.split(b"\n")
    events = [Event(None, msgspec.json.decode(line, type=dict)) for line in lines if line.strip()]
    with contextlib.suppress(msgspec.DecodeError):  # it may be whole without its line break
        events.append(Event(None, msgspec.json.decode(last, type=dict)))
    return events


def _render_line(event: Event) -> bytes:
    return msgspec.json.encode(event.data) + b"\n"


JSON_LINES = Framing("application/x-ndjson", _parse_lines, _render_line)
SERVER_SENT_EVENTS = Framing(
    "text/event-stream; charset=utf-8", _parse_server_sent, _render_server_sent
)
