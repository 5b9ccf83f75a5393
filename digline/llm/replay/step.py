"""One call of a target or of a check, and the model calls that are made during it."""

from __future__ import annotations

import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from digline.core.records.doubts import Doubt
from digline.core.records.model_calls import ModelCall, waited_ms
from digline.llm.replay.background import Background
from digline.llm.replay.clock import StepClock
from digline.llm.replay.recorded_replies import RecordedReplies
from digline.transport.watching import REPLAYING, SENDING, TO_APPLICATION

# These load the reader of every API, which a suite that calls no model does without.
if TYPE_CHECKING:
    from digline.llm.replay.exchanges import OutgoingCall, Replay
    from digline.llm.replay.requests import ModelRequest

#: Gives the body to send in place of a request's own, or None to leave it. It changes nothing.
Edit = Callable[["ModelRequest"], dict[str, Any] | None]

CURRENT: ContextVar[Step | None] = ContextVar("digline_step", default=None)

#: The steps that are under way in this process.
_RUNNING: set[Step] = set()

#: The calls that belong to no known step, until one that was under way takes them to be counted.
_UNATTRIBUTED: list[OutgoingCall] = []
_LOCK = threading.Lock()
_POLL_S = 0.002


class Step:
    """Watches one call of `function`. Call it in place of the function, and then `finish` it.

    :param replies: Those that may be replayed, and where new ones are kept.
    :param edit: Changes each request on its way out, before a recording is looked for.
    """

    __slots__ = (
        *("_calls", "_clock", "_doubts", "_function", "_replies", "_started"),
        *("_replays", "edit", "overhead_ms", "skipped_ms"),
    )

    def __init__(
        self,
        function: Callable[[], Any],
        replies: RecordedReplies | None = None,
        edit: Edit | None = None,
    ) -> None:
        self._function = function
        self._replies = replies
        self._replays = replies is not None and replies.replays
        self.edit = edit
        self._calls: list[ModelCall | OutgoingCall] = []
        self._doubts: tuple[Doubt, ...] = ()
        self._started = 0.0
        self._clock: StepClock | None = None
        #: The time that went into finding and keeping replies, which is not the application's.
        self.overhead_ms = 0.0
        #: How much longer it would have taken had nothing been replayed. `finish` sets it.
        self.skipped_ms = 0.0

    @property
    def is_running(self) -> bool:
        return self in _RUNNING

    @property
    def is_given_up(self) -> bool:
        """Whether a request was refused its reply, so that what the step gives will not be used."""
        return self._replies is not None and self._replies.is_given_up

    @property
    def clock(self) -> StepClock:
        """Made when it is first needed, since most checks call no model and start no work."""
        if self._clock is None:
            with _LOCK:
                self._clock = self._clock or StepClock(Background())
        return self._clock

    @property
    def background(self) -> Background:
        return self.clock.background

    def __call__(self) -> Any:
        self._started = time.perf_counter()
        _RUNNING.add(self)
        token = CURRENT.set(self)
        replaying = REPLAYING.set(True) if self._replays else None
        try:
            value = self._function()
        finally:
            CURRENT.reset(token)
            if replaying:
                REPLAYING.reset(replaying)
        if type(value) in (bool, str) or not inspect.isawaitable(value):
            return value
        return self._awaited(value)

    async def _awaited(self, awaitable: Awaitable[Any]) -> Any:
        CURRENT.set(self)  # the engine gives each awaitable a task, and so a context, of its own
        REPLAYING.set(self._replays)
        return await awaitable

    def doubt(self, why: Doubt) -> None:
        """Note that this step's calls may be other than those that it is known to have made."""
        with _LOCK:
            if why not in self._doubts:
                self._doubts += (why,)

    def note_unread_call(self, why: Doubt) -> None:
        """Count a call that went out, and of which nothing else is known."""
        self._calls.append(ModelCall("", replayable=False, doubt=why))

    def begin_call(self, request: ModelRequest, timeout: float | None) -> Replay | OutgoingCall:
        """The recorded reply to `request`, or else the call that has to go out for it."""
        if len(_RUNNING) > 1:
            self.background.note_call(_RUNNING - {self})
        started = time.perf_counter()
        recorded = self._replies.take(request, timeout) if self._replies else None
        self.overhead_ms += (time.perf_counter() - started) * 1000
        if recorded is None:
            return self._go_live(request)
        from digline.llm.replay.exchanges import Replay

        self._calls.append(replace(recorded, age=max(0, int(time.time()) - recorded.made_at)))
        return Replay(recorded, self.clock)

    def _go_live(self, request: ModelRequest) -> OutgoingCall:
        from digline.llm.replay.exchanges import OutgoingCall

        clock, replies = self.clock, self._replies
        at_start = clock.begin_live()

        def keep(call: ModelCall) -> ModelCall:
            if overlap := clock.end_live(at_start, answered=call.billed):
                call = replace(call, overlap=overlap)
            return replies.keep(request, call) if replies else call

        call = OutgoingCall(request, self._started - clock.skipped, keep, self._add_overhead)
        self._calls.append(call)
        return call

    def withdraw(self, call: OutgoingCall) -> None:
        """Forget a call that was never sent."""
        self._calls.remove(call)

    def _add_overhead(self, ms: float) -> None:
        self.overhead_ms += ms

    def stop(self) -> None:
        """Stop watching. Whoever may have been served by a worker of this step's is in doubt."""
        if self._clock and self.background.shared and self.is_running:
            for work in self.background.workers():
                for step in (self, *work.bystanders):
                    step.doubt("worker")
        _RUNNING.discard(self)

    def wait_for_workers(self) -> None:
        """Stop, and wait until it is known that no other step's worker made a call for this one."""
        self.stop()
        while _RUNNING and any(
            self in work.bystanders and work.may_be_a_worker
            for step in list(_RUNNING)
            if step._clock
            for work in list(step.background.shared)
        ):
            time.sleep(_POLL_S)

    def finish(self) -> tuple[ModelCall, ...]:
        """Stop, and give a mark for each doubt, then the calls in the order in which they began."""
        self.stop()
        if not (self._calls or self._doubts):
            return ()
        marks = [ModelCall("", status=None, replayable=False, doubt=why) for why in self._doubts]
        calls = [*marks, *self._calls, *(_claim_unattributed() if marks else ())]
        made = tuple([call if isinstance(call, ModelCall) else call.finish() for call in calls])
        if replayed := [call for call in made if call.replayed]:
            self.skipped_ms = self._time_skipped(replayed)
        self._calls, self._replies = [], None
        return made

    def _time_skipped(self, replayed: list[ModelCall]) -> float:
        """Recordings of format 2 do not say what to wait for, so they keep the times they had."""
        is_format_2 = any(not call.body_digest for call in replayed)
        return waited_ms(replayed) if is_format_2 else self.clock.skipped * 1000


def current_step() -> Step | None:
    """The running step that the caller belongs to.

    A thread that the application started knows no step, and a task that it keeps for long knows
    one that is over.
    """
    step = CURRENT.get()
    return step if step in _RUNNING else None


def is_watched(method: str) -> bool:
    """Whether a request that is made here and now may be a target's or a check's, and is new."""
    if method != "POST" or SENDING.get() or TO_APPLICATION.get():
        return False
    return bool(_RUNNING) and (CURRENT.get() is not None or not _is_test_runner())


def doubt_all(why: Doubt) -> None:
    """Note that a call was made which may be that of any step that is under way."""
    for step in list(_RUNNING):
        step.doubt(why)


def begin_unattributed(request: ModelRequest, why: Doubt) -> OutgoingCall:
    """A call that belongs to no known step. It is counted, and never replayed."""
    from digline.llm.replay.exchanges import OutgoingCall

    call = OutgoingCall(request, None)
    if _RUNNING:
        with _LOCK:
            _UNATTRIBUTED.append(call)
        doubt_all(why)
    return call


def _claim_unattributed() -> list[OutgoingCall]:
    """Those that are over, or all when no step is left to count them later."""
    with _LOCK:
        last = not any(step._doubts for step in list(_RUNNING))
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
