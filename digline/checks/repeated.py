"""A check that asks another one several times, to steady a judge."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import dataclass

from digline.checks.base import Scored, grade
from digline.checks.wrapping import Wrapping
from digline.core.basics import values
from digline.core.basics.refusal import StopSuite
from digline.core.records.case import Case
from digline.core.records.documents import Grade
from digline.core.records.response import Response, Score
from digline.core.records.verdicts import fold
from digline.transport.costs import CallCosts
from digline.transport.faults import Lost, Unusable
from digline.transport.routines import Routine, run_routine


@dataclass(frozen=True)
class Repeated(Wrapping):
    """The mean of `samples` scores that `inner` gives one answer.

    It takes the name, threshold, tolerance and strictness of `inner`, unless it has its own.

    :param min_agreement: The share of the scores that must agree on pass or fail. With it, a
        repeat that gives no score only counts against agreement.
    """

    type = "repeated"

    samples: int
    min_agreement: float | None = None

    def validate(self) -> None:
        super().validate()
        values.count(self.samples, self.about("samples"), most=100)
        if self.min_agreement is not None:
            agreement = values.ratio(self.min_agreement, self.about("min_agreement"))
            object.__setattr__(self, "min_agreement", agreement)

    @property
    def judge_calls(self) -> int:
        return self.samples * self._inner.judge_calls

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
            failed = Lost if isinstance(error, Lost) else Unusable
            raise costs.on_refusal(failed(sentence, cause=error))
        lowest = min((each for each in grades if each is not None), key=lambda g: g.score or 0)
        value = min(verdict.scores) if self.strict else verdict.score
        counts = {"repeats": self.samples, "errors": verdict.errors}
        metadata = {**(verdict.metrics or {}), **counts}
        declined = any(each.declined for each in grades if each is not None)
        return costs.on(Score(value, lowest.reason, metadata, declined=declined))
