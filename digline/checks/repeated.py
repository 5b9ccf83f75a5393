"""A check that asks another one several times, to steady a judge."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from digline.calls.costs import CallCosts
from digline.calls.retry import Unusable
from digline.calls.routines import Routine, run_routine
from digline.checks.base import Check, Scored, grade
from digline.checks.function import as_check
from digline.core import values
from digline.core.case import Case
from digline.core.documents import Grade
from digline.core.refusal import StopSuite
from digline.core.response import Response, Score, Settings
from digline.core.verdicts import fold

_INHERITED: Any = None


@dataclass(frozen=True)
class Repeated(Check):
    """The mean of `samples` scores that `inner` gives one answer.

    It takes the name, threshold, tolerance and strictness of `inner`, unless it has its own.

    :param min_agreement: The share of the scores that must agree on pass or fail. With it, a
        repeat that gives no score only counts against agreement.
    """

    type = "repeated"

    inner: Any
    samples: int
    min_agreement: float | None = None
    threshold: float = field(default=_INHERITED, kw_only=True)
    tolerance: float = field(default=_INHERITED, kw_only=True)
    strict: bool = field(default=_INHERITED, kw_only=True)

    @cached_property
    def _inner(self) -> Check:
        return as_check(self.inner)

    def validate(self) -> None:
        object.__setattr__(self, "inner", self._inner)
        inner = self._inner
        own = {
            "threshold": inner.threshold,
            "tolerance": inner.allowed_drop,
            "strict": inner.strict,
        }
        for key, value in own.items():
            if getattr(self, key) is _INHERITED:
                object.__setattr__(self, key, value)
        values.count(self.samples, self.about("samples"), most=100)
        if self.min_agreement is not None:
            agreement = values.ratio(self.min_agreement, self.about("min_agreement"))
            object.__setattr__(self, "min_agreement", agreement)

    @property
    def default_name(self) -> str:
        return self._inner.label

    def preflight(self) -> None:
        self._inner.preflight()

    def lacks(self, case: Case) -> str | None:
        return self._inner.lacks(case)

    @property
    def needs_context(self) -> bool:
        return self._inner.needs_context

    @property
    def judge_calls(self) -> int:
        return self.samples * self._inner.judge_calls

    @property
    def judge_settings(self) -> Settings | None:
        return self._inner.judge_settings

    @property
    def priced(self) -> bool:
        return self._inner.priced

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        return run_routine(self._routine(response, case))

    def _routine(self, response: Response, case: Case) -> Routine[Score]:
        costs = CallCosts()
        grades: list[Grade | None] = []
        error = None
        for _ in range(self.samples):
            try:
                scored = yield self._inner.attempt(response, case)
                grades.append(grade(self.label, self.threshold, scored))
                costs.add(grades[-1])
            except StopSuite:
                raise
            except Exception as exc:
                error = exc
                grades.append(None)
                if isinstance(exc, Unusable):
                    costs.add(exc)
                if self.min_agreement is None:
                    break
        verdict = fold(self.rule(), grades, self.min_agreement)
        if verdict.score is None:
            sentence = verdict.failure.sentence if verdict.failure else "a repeat gave no score"
            raise costs.on_refusal(Unusable(sentence, cause=error))
        lowest = min((each for each in grades if each is not None), key=lambda g: g.score or 0)
        value = min(verdict.scores) if self.strict else verdict.score
        counts = {"repeats": self.samples, "errors": verdict.errors}
        metadata = {**(verdict.metrics or {}), **counts}
        declined = any(each.declined for each in grades if each is not None)
        return costs.on(Score(value, lowest.reason, metadata, declined=declined))
