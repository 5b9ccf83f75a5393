"""How long a step would have taken had its replayed calls gone out.

A replayed reply is held until all that once happened while it was awaited has happened again: the
other calls have begun, and the other work has ended. Then the clock skips the rest of its time.
Where that does not happen, as when calls now run in turn, it is held for as long as it took.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Generator

from digline.core.records.model_calls import ModelCall, Overlap
from digline.llm.replay.background import Background

#: How long a reply is held for calls that used to follow it, and may now run beside it.
_GRACE_S = 0.005
_POLL_S = 0.001


class _Hold:
    """A replayed call whose reply is `due` at a time on its step's clock."""

    __slots__ = ("due", "not_before", "overlap")

    def __init__(self, due: float, not_before: float, overlap: Overlap | None) -> None:
        self.due = due
        self.not_before = not_before
        self.overlap = overlap


class StepClock:
    """The time in one step: real time, and the seconds that replay has `skipped`."""

    def __init__(self, background: Background) -> None:
        self.skipped = 0.0
        self.background = background
        self._begun = 0
        self._live = 0
        self._held: set[_Hold] = set()
        self._lock = threading.Lock()

    def _progress(self) -> Overlap:
        return self._begun, len(self.background.unfinished)

    def begin_live(self) -> Overlap | None:
        """Note that a call goes out. Give what this returns to `end_live`.

        It is None for a call that joins another. In a replay it may be the first to arrive.
        """
        with self._lock:
            self._begun += 1
            self._live += 1
            return self._progress() if self._live == 1 else None

    def end_live(self, at_start: Overlap | None, *, answered: bool) -> Overlap | None:
        """What a replay of the call has to wait for. None when nothing happened beside it."""
        with self._lock:
            self._live -= 1
            self._begun -= not answered  # a replay has no failed attempts
            begun, unfinished = now = self._progress()
        was_alone = at_start and begun <= at_start[0] and unfinished >= at_start[1]
        return None if was_alone else now

    def skip_if_alone(self, call: ModelCall) -> bool:
        """Skip all of the time of a call beside which nothing happened, and nothing happens now."""
        if call.overlap or self.background.has_company():
            return False
        with self._lock:
            if self._live or self._held:
                return False
            self._begun += 1
            self.skipped += call.duration_ms / 1000
        return True

    def _hold(self, call: ModelCall) -> _Hold:
        grace = _GRACE_S if self.background.has_company() else 0.0
        with self._lock:
            now = time.perf_counter()
            hold = _Hold(now + self.skipped + call.duration_ms / 1000, now + grace, call.overlap)
            self._begun += 1
            self._held.add(hold)
        return hold

    def pauses(self, call: ModelCall) -> Generator[float, None, None]:
        """The seconds to sleep, one after another, until the reply of `call` may be given."""
        hold = self._hold(call)
        try:
            while not self._release(hold):
                yield _POLL_S
        finally:
            with self._lock:
                self._held.discard(hold)

    def _release(self, hold: _Hold) -> bool:
        with self._lock:
            now = time.perf_counter()
            left = hold.due - now - self.skipped
            if left <= 0:
                return True
            # A live call takes real time, and what is skipped beside it would count twice.
            if self._live or now < hold.not_before or not self._is_ready(hold):
                return False
            if any(other.due < hold.due and self._is_ready(other) for other in self._held):
                return False
            self.skipped += left
            return True

    def _is_ready(self, hold: _Hold) -> bool:
        if hold.overlap is None:
            return True
        begun, unfinished = self._progress()
        return begun >= hold.overlap[0] and unfinished <= hold.overlap[1]
