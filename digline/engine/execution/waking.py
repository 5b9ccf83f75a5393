"""Gets the main thread out of a wait on Windows, where a signal ends only a sleep."""

from __future__ import annotations

import contextlib
import socket
import sys
import threading


def wake_main_thread() -> None:
    """End its wait for a socket, or for an event, a queue or a future. Other waits go on."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    if frame is None:
        return
    names = frame.f_locals
    if frame.f_code is threading.Condition.wait.__code__:
        with contextlib.suppress(KeyError, RuntimeError):  # it is not waiting yet, or any more
            names["waiter"].release()
        return
    # Python's own clients, httpx and urllib3 all read from `self`, or from its `_sock`.
    reader = names.get("self")
    waited_for = reader if isinstance(reader, socket.socket) else getattr(reader, "_sock", None)
    if isinstance(waited_for, socket.socket):
        with contextlib.suppress(OSError):
            socket.close(waited_for.detach())
