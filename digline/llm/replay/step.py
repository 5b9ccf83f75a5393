"""One call of a target or of a check, and the model calls that are made during it."""

from __future__ import annotations

import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from msgspec.structs import replace

from digline.core.records.model_calls import ModelCall
from digline.llm.replay.live_call import LiveCall
from digline.llm.replay.recorded_replies import RecordedReplies
from digline.llm.replay.requests import ModelRequest
from digline.transport.watching import REPLAYING

_CURRENT: ContextVar[Step | None] = ContextVar("digline_step", default=None)

#: The steps that are under way in this process.
_RUNNING: set[Step] = set()

#: The calls that belong to no known step, until one that was under way takes them to be counted.
_UNATTRIBUTED: list[LiveCall] = []
_LOCK = threading.Lock()


class Step:
    """Watches one call of `function`. Call it in place of the function, and then `finish` it.

    :param replies: Those that may be replayed, if any.
    """

    __slots__ = ("_calls", "_function", "_replies", "_started", "overhead_ms", "uncertain")

    def __init__(self, function: Callable[[], Any], replies: RecordedReplies | None = None) -> None:
        self._function = function
        self._replies = replies
        self._calls: list[ModelCall | LiveCall] = []
        self._started = 0.0
        #: The time that went into looking for recorded replies, which is not the application's.
        self.overhead_ms = 0.0
        #: A call that could not be attributed was made meanwhile, so it may have made more.
        self.uncertain = False

    @property
    def _replays(self) -> bool:
        return self._replies is not None and self._replies.replays

    def __call__(self) -> Any:
        self._started = time.perf_counter()
        _RUNNING.add(self)
        token = _CURRENT.set(self)
        replaying = REPLAYING.set(True) if self._replays else None
        try:
            value = self._function()
        finally:
            _CURRENT.reset(token)
            if replaying:
                REPLAYING.reset(replaying)
        if type(value) in (bool, str) or not inspect.isawaitable(value):
            return value
        return self._awaited(value)

    async def _awaited(self, awaitable: Awaitable[Any]) -> Any:
        _CURRENT.set(self)  # the engine gives each awaitable a task, and so a context, of its own
        REPLAYING.set(self._replays)
        return await awaitable

    def finish(self) -> tuple[ModelCall, ...]:
        """Stop watching, and give the calls in the order in which they began."""
        _RUNNING.discard(self)
        calls = self._calls + _claim_unattributed() if self.uncertain else self._calls
        if not calls:
            return ()
        made = tuple(self._keep(call) if isinstance(call, LiveCall) else call for call in calls)
        self._calls, self._replies = [], None
        return made

    def _keep(self, call: LiveCall) -> ModelCall:
        return self._replies.keep(call.request, call.record()) if self._replies else call.record()

    def replay(self, request: ModelRequest, timeout: float | None) -> ModelCall | None:
        if self._replies is None:
            return None
        started = time.perf_counter()
        call = self._replies.take(request, timeout)
        self.overhead_ms += (time.perf_counter() - started) * 1000
        if call:
            call = replace(call, age=max(0, int(time.time()) - call.made_at))
            self._calls.append(call)
        return call

    def go_live(self, request: ModelRequest) -> LiveCall:
        call = LiveCall(request, self._started)
        self._calls.append(call)
        return call


def is_watching() -> bool:
    """Whether a request that is made here and now may be that of a target or a check."""
    return bool(_RUNNING) and (_CURRENT.get() is not None or not _is_test_runner())


def replay(request: ModelRequest, timeout: float | None) -> ModelCall | None:
    """The recorded call that answers `request`, which then counts as one of the current step's."""
    step = _CURRENT.get()
    return step.replay(request, timeout) if step and step in _RUNNING else None


def go_live(request: ModelRequest) -> LiveCall:
    """Note that `request` is going out.

    A thread that the application started knows no step, and a task that it keeps for long knows
    one that is over. Their requests may be those of any step that is under way.
    """
    step = _CURRENT.get()
    if step and step in _RUNNING:
        return step.go_live(request)
    call = LiveCall(request, None)
    with _LOCK:
        for each in list(_RUNNING):
            each.uncertain = True
        _UNATTRIBUTED.append(call)
    return call


def _claim_unattributed() -> list[LiveCall]:
    """Those that are over, or all when no step is left to count them later."""
    with _LOCK:
        last = not any(step.uncertain for step in list(_RUNNING))
        claimed = [call for call in _UNATTRIBUTED if last or call.is_over]
        for call in claimed:
            _UNATTRIBUTED.remove(call)
    return claimed


def _is_test_runner() -> bool:
    """Whether this is pytest's own thread, in a fixture say, while the pool calls ahead."""
    if threading.current_thread() is not threading.main_thread():
        return False
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return True
    return False
