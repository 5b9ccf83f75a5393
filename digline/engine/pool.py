"""Makes many calls at once, on daemon threads, so that a hung call never blocks the exit."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any

from digline.core.basics.refusal import describe
from digline.engine.case_state import WORKING_ON, CaseState, Job
from digline.engine.execution.alarm import Alarm
from digline.engine.execution.awaiting import settled
from digline.engine.execution.steps import CallTimeout, Raised, Steps
from digline.engine.inline import GetLoop
from digline.engine.sampler import Sampler
from digline.transport.deadline import DEADLINE

_TICK = 0.05


class _Call:
    """A step that is under way. Whoever takes it out of the pool's set carries its job on."""

    __slots__ = ("deadline", "future", "job", "steps")

    def __init__(self, job: Job, steps: Steps, deadline: float) -> None:
        self.job = job
        self.steps = steps
        self.deadline = deadline
        self.future: Future[Any] | None = None


class Pool:
    """Runs a suite's jobs on several threads.

    Each result is stored when it completes. The thread that waits enforces the time-outs.

    :param get_loop: Gives a running event loop for async calls.
    :param driven: A loop to use in its place, which `wait` runs, as that of an async fixture.
    :param may_overlap: While it says no, the pool shrinks to one thread.
    """

    def __init__(
        self,
        sampler: Sampler,
        size: int,
        timeout: float,
        get_loop: GetLoop,
        driven: tuple[asyncio.AbstractEventLoop, Alarm] | None = None,
        may_overlap: Callable[[], bool] = lambda: True,
    ) -> None:
        self._sampler = sampler
        self._size = size
        self._may_overlap = may_overlap
        self._timeout = timeout
        self._get_loop = get_loop
        self._driven = driven
        self._context = copy_context()
        self._lock = threading.RLock()
        self._queue: deque[Job] = deque()
        self._calls: set[_Call] = set()
        self._threads = 0
        self._closed = self._abandoned = False
        self._progress = threading.Event()
        self._wake: Callable[[], object] = self._progress.set
        self._awaited: CaseState | None = None
        self._held: list[Job] | None = None
        self.finished = 0

    def submit(self, jobs: Iterable[Job]) -> None:
        with self._lock:
            self._queue += jobs
            self._start_threads()

    def wait(self, work: CaseState, tick: Callable[[], object] = lambda: None) -> None:
        """Return when `work` is done, calling `tick` now and then."""
        self._awaited = work
        while not work.done and not self._abandoned:
            self._pause(lambda: work.done)
            tick()

    def run_one(self, job: Job) -> list[Job]:
        """Draw one sample, and give the jobs that follow from it in place of starting them."""
        self._held = []
        self.submit([job])
        self._wait_for_threads()
        return self._held

    def _wait_for_threads(self) -> None:
        while self._threads and not self._abandoned:
            self._pause(lambda: not self._threads)

    def drain(self) -> None:
        """Start nothing more, and let the calls under way finish: they are paid for."""
        with self._lock:
            self._closed = True
            self._queue.clear()
        self._wait_for_threads()

    def abandon(self) -> None:
        """Start nothing more, and forget the calls under way."""
        with self._lock:
            self._closed = self._abandoned = True
            self._queue.clear()
            calls, self._calls = self._calls, set()
        for call in calls:
            if call.future:
                call.future.cancel()

    def _start_threads(self) -> None:
        size = self._size if self._may_overlap() else 1
        for _ in range(min(size - self._threads, len(self._queue))):
            self._threads += 1
            self._spawn(None)

    def _spawn(self, overdue: _Call | None) -> None:
        serve = partial(self._context.copy().run, self._serve, overdue)
        threading.Thread(target=serve, name="digline-pool", daemon=True).start()

    def _serve(self, overdue: _Call | None) -> None:
        try:
            if overdue and not self._carry(overdue.job, overdue.steps, Raised(CallTimeout())):
                return
            while job := self._next():
                if not self._carry(job, self._sampler.steps(job), None):
                    return
        except BaseException as exc:  # a bug in digline must not leave an item waiting for ever
            self._sampler.stopped = describe(exc)
            self.abandon()
        self._wake()

    def _next(self) -> Job | None:
        with self._lock:
            if self._queue and (self._threads == 1 or self._may_overlap()):
                return self._queue.popleft()
            self._threads -= 1
            return None

    def _carry(self, job: Job, steps: Steps, value: Any) -> bool:
        """Take a job to its end. False when another thread took it over during a call."""
        WORKING_ON.set(job.work)
        while True:
            try:
                function = steps.send(value)
            except StopIteration as end:
                self._finish(job, end.value)
                return True
            call = _Call(job, steps, time.monotonic() + self._timeout)
            DEADLINE.set(call.deadline)
            with self._lock:
                if self._abandoned:
                    return False
                self._calls.add(call)
            value = self._make(function, call)
            with self._lock:
                if call not in self._calls:
                    return False
                self._calls.remove(call)
            if time.monotonic() > call.deadline and not isinstance(value, Raised):
                value = Raised(CallTimeout())

    def _make(self, function: Callable[[], Any], call: _Call) -> Any:
        try:
            value = function()
            if not inspect.isawaitable(value):
                return value
            loop = self._driven[0] if self._driven else self._get_loop()
            call.future = asyncio.run_coroutine_threadsafe(settled(value), loop)
            return call.future.result()
        except BaseException as exc:
            return Raised(exc)

    def _finish(self, job: Job, sample: Any) -> None:
        with self._lock:
            if self._abandoned:
                return
            following = self._sampler.finish(job, sample)
            if self._held is not None:
                self._held += following
            elif following and not self._closed:
                self._queue.extendleft(reversed(following))  # its item may be waiting already
            if self._threads < self._size:
                self._start_threads()
            self.finished += job.work.done
        if job.work.done and job.work is self._awaited:
            self._wake()

    def _pause(self, ready: Callable[[], bool]) -> None:
        if self._driven:
            loop, alarm = self._driven
            alarm.call(
                lambda: loop.run_until_complete(self._sleep_until(ready)), self._timeout + _TICK
            )
        else:
            self._progress.clear()
            if not ready():
                self._progress.wait(_TICK)
        self._expire()

    async def _sleep_until(self, ready: Callable[[], bool]) -> None:
        woken = asyncio.Event()
        self._wake = partial(_set_soon, asyncio.get_running_loop(), woken)
        if not ready():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), _TICK)

    def _expire(self) -> None:
        now = time.monotonic()
        with self._lock:
            for call in [call for call in self._calls if call.deadline < now]:
                self._calls.remove(call)
                if call.future:
                    call.future.cancel()
                self._spawn(call)


def _set_soon(loop: asyncio.AbstractEventLoop, event: asyncio.Event) -> None:
    with contextlib.suppress(RuntimeError):  # the fixture's loop has closed
        loop.call_soon_threadsafe(event.set)
