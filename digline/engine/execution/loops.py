"""The event loops for async calls that no fixture has a claim on."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from digline.llm.clients.executors import carry_step


class Loops:
    """Two event loops, made when first needed.

    Each lasts the whole session, since a client made at import time binds to its first loop.
    """

    def __init__(self) -> None:
        self._inline: asyncio.AbstractEventLoop | None = None
        self._background: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def inline(self) -> asyncio.AbstractEventLoop:
        """A loop that its caller runs."""
        self._inline = self._inline or _new_loop()
        return self._inline

    def background(self) -> asyncio.AbstractEventLoop:
        """A loop that runs on a daemon thread."""
        with self._lock:
            if self._background is None:
                self._background = loop = _new_loop()
                threading.Thread(
                    target=_serve, args=[loop], name="digline-loop", daemon=True
                ).start()
            return self._background

    def close(self) -> None:
        if self._inline:
            _close(self._inline)
        if self._background:
            self._background.call_soon_threadsafe(self._background.stop)
        self._inline = self._background = None


class _DaemonExecutor(ThreadPoolExecutor):
    """Runs each function on a daemon thread.

    For `asyncio.to_thread`, whose usual threads are few and block the exit when one hangs.
    """

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        fn = carry_step(fn)

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as exc:
                    future.set_exception(exc)

        threading.Thread(target=run, name="digline-thread", daemon=True).start()
        return future


def _new_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_DaemonExecutor())
    return loop


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    _close(loop)


def _close(loop: asyncio.AbstractEventLoop) -> None:
    if tasks := [task for task in asyncio.all_tasks(loop) if task.cancel()]:
        loop.run_until_complete(asyncio.wait(tasks, timeout=0.2))
    loop.close()
