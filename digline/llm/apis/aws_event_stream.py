"""The binary frames in which AWS streams a reply."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator

import msgspec

from digline.llm.apis.framing import Event, Framing

CONTENT_TYPE = "application/vnd.amazon.eventstream"

#: A frame's length, the length of its headers, and the checksum of those two.
_PRELUDE = struct.Struct(">III")
_CHECKSUM = struct.Struct(">I")
#: A header's value has a size by its type. Bytes and texts state theirs.
_BYTES, _TEXT = 6, 7
_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
#: The status that each of these has outside a stream.
_STATUSES = {
    "throttlingException": 429,
    "internalServerException": 500,
    "serviceUnavailableException": 503,
}
#: Random padding, which only hides the length of a piece from an eavesdropper.
_PADDING = "p"


def parse(body: bytes) -> list[Event]:
    """An event's data is its payload under its type, as boto3 shows it."""
    events = []
    for headers, payload in _frames(body):
        if headers.get(":message-type") != "event":
            kind = headers.get(":exception-type") or headers.get(":error-code") or ""
            events.append(Event("error", {"error": {"type": kind, "code": _STATUSES.get(kind)}}))
            continue
        data = msgspec.json.decode(payload or b"{}", type=dict)
        data.pop(_PADDING, None)
        events.append(Event(None, {headers[":event-type"]: data}))
    return events


def render(event: Event) -> bytes:
    assert isinstance(event.data, dict)
    [(kind, payload)] = event.data.items()
    headers = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    return frame(headers, msgspec.json.encode(payload))


def frame(headers: dict[str, str], payload: bytes) -> bytes:
    head = b""
    for name, value in headers.items():
        head += bytes([len(name)]) + name.encode() + bytes([_TEXT])
        head += len(value.encode()).to_bytes(2) + value.encode()
    lengths = struct.pack(">II", _PRELUDE.size + len(head) + len(payload) + 4, len(head))
    message = lengths + _CHECKSUM.pack(zlib.crc32(lengths)) + head + payload
    return message + _CHECKSUM.pack(zlib.crc32(message))


def _frames(body: bytes) -> Iterator[tuple[dict[str, str], bytes]]:
    """Each whole frame's headers and payload. Raises ValueError for a damaged one."""
    start = 0
    while start + _PRELUDE.size <= len(body):
        length, head_length, _ = _PRELUDE.unpack_from(body, start)
        message = body[start : start + length]
        if len(message) < length:
            return
        if length < 16 or _CHECKSUM.pack(zlib.crc32(message[:-4])) != message[-4:]:
            raise ValueError("a frame's checksum is wrong")
        head_end = _PRELUDE.size + head_length
        yield _text_headers(message[_PRELUDE.size : head_end]), message[head_end:-4]
        start += length


def _text_headers(head: bytes) -> dict[str, str]:
    headers = {}
    while head:
        name, kind, head = head[1 : 1 + head[0]], head[1 + head[0]], head[2 + head[0] :]
        size = 2 + int.from_bytes(head[:2]) if kind in (_BYTES, _TEXT) else _SIZES[kind]
        if kind == _TEXT:
            headers[name.decode()] = head[2:size].decode()
        head = head[size:]
    return headers


AWS_EVENT_STREAM = Framing(CONTENT_TYPE, parse, render)
