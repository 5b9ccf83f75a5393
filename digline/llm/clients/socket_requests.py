"""Reads the HTTP/1.1 requests that are written to a socket, and notes those that ask a model."""

from __future__ import annotations

import sys
from types import FrameType
from typing import NamedTuple

from digline.core.records.doubts import Doubt
from digline.llm.clients.entry import note_unread, read_request
from digline.llm.clients.unread_traffic import is_model_socket, why_unread
from digline.llm.replay.requests import Headers
from digline.llm.replay.step import current_step
from digline.transport.watching import is_gateway

#: The packages that are named to the user. One that is earlier here may send through a later one.
_CLIENTS: dict[str, Doubt] = {"dspy": "dspy", "urllib3": "urllib3", "http": "urllib"}
_LONGEST_BODY = 16_000_000


class SocketRequest(NamedTuple):
    """A request whose head has been written, and as much of its body as has."""

    url: str
    headers: Headers
    length: int
    body: bytearray

    def note_if_model_call(self) -> None:
        body = bytes(self.body) if self.length else None
        is_read = read_request(self.url, self.headers, body) is not None
        if why := _client() if is_read else why_unread(self.url, self.headers, body):
            note_unread(_client() if why == "upload" else why, current_step())


def read_head(data: bytes) -> SocketRequest | None:
    """The POST that `data` begins. A body that is chunked or very long has a length of 0."""
    head, _, body = data.partition(b"\r\n\r\n")
    line, *fields = head.split(b"\r\n")
    method, target, _ = line.decode("latin-1").split(" ")
    split = (field.partition(b":") for field in fields)
    headers = {name.lower(): value.strip() for name, _, value in split}
    host = headers.get(b"host", b"").decode("latin-1")
    url = f"http://{host}{target}" if target.startswith("/") else target
    if is_gateway(url):
        return None
    if method == "GET":
        if headers.get(b"upgrade", b"").lower() == b"websocket" and is_model_socket(url):
            note_unread("websocket", current_step())
        return None
    stated = headers.get(b"content-length", b"")
    length = int(stated) if stated.isdigit() and int(stated) <= _LONGEST_BODY else 0
    return SocketRequest(url, list(headers.items()), length, bytearray(body))


def _client() -> Doubt:
    """The client that is writing, by the packages on the stack."""
    packages = set()
    frame: FrameType | None = sys._getframe()
    while frame:
        packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])
        frame = frame.f_back
    return next((name for package, name in _CLIENTS.items() if package in packages), "socket")
