"""Stores a sample as its parts arrive, and tells which parts a stored one still lacks."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from digline.checks.base import Check
from digline.checks.function import Function
from digline.checks.user_code import code_of
from digline.core.records.documents import CheckRule, Grade, Sample
from digline.core.records.samples.sample_parts import (
    has_answer,
    join_parts,
    later_part,
    scored_checks,
)

Checks = tuple[tuple[CheckRule, Check], ...]


class SampleInParts:
    """A sample that gains its grades one by one. `store` emits what is new since the last time."""

    def __init__(self, sample: Sample, emit: Callable[[Sample], None], *, stored: bool) -> None:
        self.whole = sample
        self._emit = emit
        self._stored = stored
        self._grades: list[Grade] = []

    def add(self, grade: Grade) -> None:
        self._grades.append(grade)

    def store(self, *, redrawn: bool = False) -> None:
        """:param redrawn: The last grade was lost, and is asked for again."""
        if not self._stored:
            part = self.whole = replace(self.whole, grades=tuple(self._grades))
        elif self._grades:
            part = later_part(self.whole, self._grades)
            self.whole = join_parts(self.whole, part)
        else:
            return
        self._stored, self._grades = True, []
        self._emit(replace(part, redrawn=True) if redrawn else part)


def may_take_long(check: Check) -> bool:
    """Whether it asks a model or runs the user's code. What was paid for is stored before that."""
    own = type(check).__module__.startswith("digline.") and not isinstance(check, Function)
    return not own or check.judge_calls > 0 or hasattr(check, "inner") or bool([*code_of(check)])


def still_needed(earlier: Sample | None, checks: Checks) -> tuple[bool, Checks]:
    """Whether a stored sample has its answer, and the checks that are yet to score it."""
    if earlier is None:
        return False, checks
    scored = scored_checks(earlier)
    unscored = tuple(pair for pair in checks if pair[0].name not in scored)
    return (True, unscored) if has_answer(earlier) or not unscored else (False, checks)
