"""Timestamps, and run keys, which sort by time."""

from __future__ import annotations

import time
from datetime import UTC, datetime

_TICKS = 0x10000
_last_tick = 0


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def new_key() -> str:
    """The key for a run that starts now. Never the same twice."""
    global _last_tick
    _last_tick = max(_last_tick + 1, time.time_ns() * _TICKS // 10**9)
    seconds, fraction = divmod(_last_tick, _TICKS)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y%m%d-%H%M%S}-{fraction:04x}"
