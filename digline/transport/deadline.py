"""The deadline of the call that is under way, for targets and judges that wait or retry."""

from __future__ import annotations

import time
from contextvars import ContextVar

#: On the clock of `time.monotonic`. The engine sets it before each call.
DEADLINE: ContextVar[float | None] = ContextVar("digline_deadline", default=None)


def seconds_left(default: float) -> float:
    """The time until the engine gives up on this call, or `default` outside a suite."""
    deadline = DEADLINE.get()
    return default if deadline is None else deadline - time.monotonic()
