"""One case on its way to a result: which samples it still needs, and what they add up to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from digline.checks.base import Check
from digline.core.documents import CaseResult, CheckRule, Grade, Rules, Sample, Verdict
from digline.core.gate import CaseComparison
from digline.core.refusal import Failure
from digline.core.response import Response
from digline.core.verdicts import fold
from digline.suites.suite import PlannedCase

_LONGEST_SHOWN = 20_000

Load = Callable[[], Mapping[int, Sample]]


class Job(NamedTuple):
    """One sample to draw, and the checks to run on it."""

    work: Work
    number: int
    checks: tuple[tuple[CheckRule, Check], ...]
    confirming: bool = False


class Work:
    """`comparison` is set when the case has a result, and `done` when nothing more will happen.

    :param target: Calls the target on this case.
    :param load: Gives the `earlier` samples of a stored run, by index, to finish or rejudge.
    """

    __slots__ = (
        *("comparison", "done", "drawn", "earlier", "exception", "grades", "output", "planned"),
        *("load", "seconds", "shown", "skipped", "started", "target", "waiting"),
    )

    def __init__(self, planned: PlannedCase, target: Callable[[], Any], load: Load | None) -> None:
        self.planned = planned
        self.target = target
        self.load = load
        self.earlier: Mapping[int, Sample] = {}
        self.comparison: CaseComparison | None = None
        self.done = False
        self.skipped: Failure | None = None
        #: Each sample's grades by check, or why it has no answer.
        self.grades: dict[int, dict[str, Grade] | Failure] = {}
        #: The lowest answer, to show when the case fails.
        self.shown: tuple[float, Response] | None = None
        self.exception: BaseException | None = None
        self.drawn = 0
        self.waiting = 0
        self.started: float | None = None
        self.seconds = 0.0
        #: What the case printed and logged in the pool.
        self.output: list[Any] = []

    def add(self, sample: Sample) -> None:
        self.grades[sample.index] = sample.failure or {g.check: g for g in sample.grades}
        if (response := sample.response) and not sample.confirming:
            total = sum([-1 if g.score is None else g.score for g in sample.grades])
            if self.shown is None or total < self.shown[0]:
                if isinstance(response.output, str) and len(response.output) > _LONGEST_SHOWN:
                    response = replace(response, output=response.output[:_LONGEST_SHOWN])
                self.shown = total, response

    def result(self, rules: Rules, samples: int) -> CaseResult | None:
        """The case's result, or None while one of its planned `samples` is missing."""
        try:
            planned = [self.grades[index] for index in range(samples)]
        except KeyError:
            return None
        blank = self.planned.blank
        verdicts: list[Verdict] = []
        for rule, _ in self.planned.checks:
            grades = [each[rule.name] if isinstance(each, dict) else None for each in planned]
            verdict = fold(rule, grades, rules.min_agreement, blank.band)
            if len(self.grades) > samples:
                verdict = replace(verdict, confirmation=self._confirmation(rule.name, samples))
            verdicts.append(verdict)
        return replace(blank, state="judged", verdicts=tuple(verdicts), failure=self.failure())

    def _confirmation(self, check: str, start: int) -> tuple[float, ...]:
        scores = []
        for index in range(start, self.drawn):
            grades = self.grades.get(index)
            grade = grades.get(check) if isinstance(grades, dict) else None
            if grade is None or grade.score is None:
                break
            scores.append(grade.score)
        return tuple(scores)

    def failure(self) -> Failure | None:
        """Why the first sample that has no answer has none."""
        missing = [index for index, each in self.grades.items() if isinstance(each, Failure)]
        first = self.grades[min(missing)] if missing else None
        return first if isinstance(first, Failure) else None

    def lowest_grades(self) -> dict[str, Grade]:
        """Each check's lowest grade, which has the reason worth reading."""
        lowest: dict[str, Grade] = {}
        for _, grades in sorted(self.grades.items()):
            for check, grade in grades.items() if isinstance(grades, dict) else ():
                if check not in lowest or (grade.score or 0) < (lowest[check].score or 0):
                    lowest[check] = grade
        return lowest
