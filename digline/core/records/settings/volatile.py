"""Volatile text: patterns that do not count when requests are matched."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from digline.core.basics import values
from digline.core.basics.refusal import UsageError

Patterns = tuple[str, ...]

_MASK = "\0"


def check_patterns(given: object) -> Patterns:
    """A suite's `volatile`, sorted, since their order means nothing."""
    if not isinstance(given, list | tuple) or not all(isinstance(each, str) for each in given):
        raise UsageError("volatile must be a list of regular expressions, as texts", key="volatile")
    for number, pattern in enumerate(given, 1):
        try:
            matches_nothing = re.fullmatch(pattern, "")
        except (re.error, OverflowError, RecursionError) as exc:
            sentence = f"pattern {number} of volatile is not a regular expression"
            place = getattr(exc, "pos", None)
            where = "" if place is None else f": see its character {place + 1}"
            raise UsageError(sentence + where, key="volatile") from None
        if matches_nothing:
            raise UsageError(f"pattern {number} of volatile matches empty text", key="volatile")
    return tuple(sorted(set(given)))


def pattern_digests(patterns: Iterable[str]) -> tuple[str, ...]:
    """What a baseline keeps of them. A pattern may quote case data, as a check's may."""
    return tuple(sorted(values.digest(["volatile", pattern]) for pattern in patterns))


def mask_text(patterns: Sequence[str], text: str) -> str:
    """`text` with one mark for each stretch that any of the patterns finds."""
    spans = sorted(found.span() for pattern in patterns for found in re.finditer(pattern, text))
    kept, reached = [], 0
    for start, end in spans:
        if start >= reached and end > start:
            kept.append(text[reached:start] + _MASK)
        reached = max(reached, end) if end > start else reached
    return "".join(kept) + text[reached:]
