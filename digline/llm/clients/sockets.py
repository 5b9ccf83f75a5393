"""Notices the model calls of clients that digline does not wrap, as they are written to a socket.

Nothing is changed or held back. It knows HTTP/1.1, from a client that is written in Python.
"""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import weakref
from types import FrameType
from typing import Any, NamedTuple

from digline.core.records.doubts import Doubt
from digline.llm.clients.entry import is_watched, note_unread, read_request
from digline.llm.clients.unread_traffic import is_model_socket, why_unread
from digline.llm.replay.requests import Headers
from digline.llm.replay.step import current_step
from digline.transport.watching import is_gateway

_REQUEST_LINE = re.compile(rb"(POST|GET) (\S+) HTTP/1\.[01]\r\n")
#: The packages that are named to the user. One that is earlier here may send through a later one.
_CLIENTS: dict[str, Doubt] = {"dspy": "dspy", "urllib3": "urllib3", "http": "urllib"}
_LONGEST_BODY = 16_000_000


class _Request(NamedTuple):
    """A request whose head has been written, and as much of its body as has."""

    url: str
    headers: Headers
    length: int
    body: bytearray


_UNFINISHED: weakref.WeakKeyDictionary[Any, _Request] = weakref.WeakKeyDictionary()


def wrap_socket(module: Any) -> None:
    _wrap(module.socket, "send")
    _wrap(module.socket, "sendall")


def wrap_ssl(module: Any) -> None:
    _wrap(module.SSLSocket, "send")  # its sendall calls this


def wrap_asyncio_ssl(module: Any) -> None:
    _wrap(module._SSLProtocolTransport, "write")


def _wrap(kind: Any, name: str) -> None:
    write = getattr(kind, name)

    @functools.wraps(write)
    def watched_write(connection: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
        written = write(connection, data, *args, **kwargs)
        if is_watched("POST"):
            with contextlib.suppress(TypeError, ValueError):  # it is no request that a server takes
                _look(connection, memoryview(data).cast("B")[:written])
        return written

    setattr(kind, name, watched_write)


def _look(connection: Any, data: memoryview) -> None:
    if _REQUEST_LINE.match(data):
        request = _read_head(bytes(data))
    elif request := _UNFINISHED.pop(connection, None):
        request.body.extend(data)
    if request is None:
        return
    if len(request.body) < request.length:
        _UNFINISHED[connection] = request
        return
    body = bytes(request.body) if request.length else None
    is_read = read_request(request.url, request.headers, body) is not None
    if why := _client() if is_read else why_unread(request.url, request.headers, body):
        note_unread(_client() if why == "upload" else why, current_step())


def _read_head(data: bytes) -> _Request | None:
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
    return _Request(url, list(headers.items()), length, bytearray(body))


def _client() -> Doubt:
    """The client that is writing, by the packages on the stack."""
    packages = set()
    frame: FrameType | None = sys._getframe()
    while frame:
        packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])
        frame = frame.f_back
    return next((name for package, name in _CLIENTS.items() if package in packages), "socket")
