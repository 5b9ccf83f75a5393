"""Notices the model calls of clients that digline does not wrap, as they are written to a socket.

Nothing is changed or held back. It knows HTTP/1.1, from a client that is written in Python.
"""

from __future__ import annotations

import contextlib
import functools
import re
import weakref
from importlib import import_module
from typing import TYPE_CHECKING, Any

from digline.llm.replay.step import is_watched

if TYPE_CHECKING:
    from digline.llm.clients.socket_requests import SocketRequest

_REQUEST_LINE = re.compile(rb"(POST|GET) (\S+) HTTP/1\.[01]\r\n")
_UNFINISHED: weakref.WeakKeyDictionary[Any, SocketRequest] = weakref.WeakKeyDictionary()


def load_reader(module: Any) -> None:
    """Load what reads a request along with an HTTP client, so that no target is timed for it."""
    import_module("digline.llm.clients.socket_requests")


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
        from digline.llm.clients.socket_requests import read_head

        request = read_head(bytes(data))
    elif request := _UNFINISHED.pop(connection, None):
        request.body.extend(data)
    if request is None:
        return
    if len(request.body) < request.length:
        _UNFINISHED[connection] = request
    else:
        request.note_if_model_call()
