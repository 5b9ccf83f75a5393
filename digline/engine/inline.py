"""Makes a suite's calls one after another, on the thread that asks."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from digline.engine.case_state import Job
from digline.engine.execution.alarm import Alarm
from digline.engine.sampler import Sampler

if TYPE_CHECKING:
    import asyncio

GetLoop = Callable[[], "asyncio.AbstractEventLoop"]


class Inline:
    """Runs a suite's jobs in turn.

    `get_loop` gives the event loop for async calls, and is called only when there is one.
    """

    def __init__(self, sampler: Sampler, alarm: Alarm, timeout: float) -> None:
        self._sampler = sampler
        self._alarm = alarm
        self._timeout = timeout

    def run_one(self, job: Job, get_loop: GetLoop) -> list[Job]:
        """Draw one sample, and give the jobs that follow from it."""
        steps, value = self._sampler.steps(job), None
        try:
            while True:
                value = self.call(steps.send(value), get_loop)
        except StopIteration as end:
            return self._sampler.finish(job, end.value)

    def call(self, function: Callable[[], Any], get_loop: GetLoop) -> Any:
        """What `function` returns or its awaitable gives, or `Raised`."""
        return self._alarm.call(partial(_complete, function, get_loop), self._timeout)


def _complete(function: Callable[[], Any], get_loop: GetLoop) -> Any:
    value = function()
    if type(value) in (bool, str) or not inspect.isawaitable(value):
        return value
    from digline.engine.execution.awaiting import run_awaitable

    return run_awaitable(value, get_loop())
