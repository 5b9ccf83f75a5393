"""Which failed calls are made again: those that the provider lost, within an allowance."""

from __future__ import annotations

import threading

from digline.core.basics.frames import frames_of, is_library
from digline.core.basics.refusal import StopSuite
from digline.engine.execution.steps import CallTimeout, Raised
from digline.engine.watcher import StepResult
from digline.transport.faults import Lost

#: A suite may make one call again for every so many that it plans, and always the least.
CALLS_PER_REDRAW, LEAST_REDRAWS = 50, 3
#: One sample's answer, or one of its grades, is asked for again at most this often.
MOST_IN_A_ROW = 2


class Redraws:
    """What is left of one suite's allowance. An outage soon uses it up, and is then an error."""

    def __init__(self, allowance: int) -> None:
        self._left = allowance
        self._lock = threading.Lock()

    def take(self) -> bool:
        with self._lock:
            self._left -= 1
            return self._left >= 0


def allowance_for(planned_calls: int) -> int:
    return max(LEAST_REDRAWS, planned_calls // CALLS_PER_REDRAW)


def was_lost(seen: StepResult) -> bool:
    """Whether a step failed on a 429, a 5xx or a dropped connection, and on nothing else."""
    if not isinstance(seen.value, Raised):
        return False
    raised = seen.value.exception
    if isinstance(raised, CallTimeout | StopSuite):
        return False
    if isinstance(raised, Lost):
        return True
    return bool(seen.calls) and seen.calls[-1].lost and _comes_from_a_client(raised, depth=10)


def _comes_from_a_client(exc: BaseException, depth: int) -> bool:
    """Whether a library raised `exc` or its stated cause, and not the application's own code."""
    if isinstance(exc, BaseExceptionGroup):
        return depth > 0 and all(_comes_from_a_client(e, depth - 1) for e in exc.exceptions)
    frames = frames_of(exc)
    if isinstance(exc, Exception) and frames and is_library(frames[-1][0]):
        return True
    return (
        depth > 0 and exc.__cause__ is not None and _comes_from_a_client(exc.__cause__, depth - 1)
    )
