"""The progress notifications of a run, by which a client knows that it need not give up."""

from __future__ import annotations

from typing import NamedTuple

from digline.driver.channel import Progress

#: The most seconds between two notifications.
INTERVAL = 3.0


class Notification(NamedTuple):
    """What a client is told. `total` is unknown while the project loads."""

    progress: float
    total: int | None
    message: str


class ProgressTeller:
    """Decides when a notification is due.

    MCP wants each number to be above the last. So while no case finishes, the number creeps
    toward the next whole one, and it reaches the total only when the run is over.
    """

    def __init__(self, now: float) -> None:
        self._told_at = now
        self._done = 0
        self._repeats = 0

    def due(self, progress: Progress | None, now: float, *, over: bool) -> Notification | None:
        done, total = (progress.done, progress.total) if progress else (0, 0)
        message = (
            f"{done} of {total} {progress.unit}" if progress and total else "loading the suite"
        )
        if not over:
            done = min(done, max(total - 1, 0))
        if done > self._done:
            self._done, self._repeats = done, 0
        elif now - self._told_at >= INTERVAL and not over:
            self._repeats += 1
        else:
            return None
        self._told_at = now
        creep = self._repeats / (self._repeats + 100)
        return Notification(self._done + creep, total or None, message)
