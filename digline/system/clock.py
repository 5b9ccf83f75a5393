"""Timestamps, and run keys, which sort by time."""

from __future__ import annotations

import time
from datetime import UTC, datetime

_TICKS = 0x10000
_last_tick = 0


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def new_key(after: str | None = None) -> str:
    """The key for a run that starts now: never the same twice, and later than the key `after`.

    So the run that was made last has the last key, also when the clock has stepped back.
    """
    global _last_tick
    _last_tick = max(_last_tick + 1, time.time_ns() * _TICKS // 10**9)
    seconds, fraction = divmod(max(_last_tick, _tick_of(after) + 1), _TICKS)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y%m%d-%H%M%S}-{fraction:04x}"


def _tick_of(key: str | None) -> int:
    try:
        started = datetime.strptime(f"{(key or '')[:15]}Z", "%Y%m%d-%H%M%S%z")
    except ValueError:  # there is no key, or a file was named like one
        return 0
    return int(started.timestamp()) * _TICKS + int((key or "")[16:], 16)
