"""Searches with a user's regular expression, under the time-out of the call."""

from __future__ import annotations

import re

from digline.core.basics.refusal import UsageError
from digline.transport.deadline import seconds_left

_SECONDS_OUTSIDE_A_SUITE = 120
_FLAGS = ("ASCII", "DOTALL", "IGNORECASE", "MULTILINE", "VERBOSE")


def matches(pattern: str, text: str, flags: int = 0) -> bool:
    """`re.search`, but for this: no thread can interrupt `re`, or even run while it backtracks."""
    import regex

    # The two modules give some flags different numbers.
    same = sum(getattr(regex, name) for name in _FLAGS if flags & getattr(re, name))
    seconds = max(seconds_left(_SECONDS_OUTSIDE_A_SUITE), 0.001)
    try:
        return bool(regex.search(pattern, text, same, concurrent=True, timeout=seconds))
    except TimeoutError:
        raise UsageError("the pattern timed out, as one with nested repeats can") from None
