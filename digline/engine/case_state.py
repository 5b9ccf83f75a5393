"""One case on its way to a result: which samples it still needs, and what they add up to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from digline.checks.base import Check
from digline.core.basics.refusal import Failure
from digline.core.formats.shared_texts import with_each_call
from digline.core.gate.case import CaseComparison
from digline.core.gate.cost_changes import per_call
from digline.core.gate.model_refusals import declined_places
from digline.core.gate.replay.pairing import replies_digests
from digline.core.gate.replay.repeated_falls import Fall
from digline.core.records.case import Case
from digline.core.records.documents import CaseResult, CheckRule, Rules, Sample, Verdict
from digline.core.records.model_calls import without_text
from digline.core.records.verdicts import confirmation_scores, fold, forgiven_errors, verdict_of_one
from digline.engine.watcher import CaseWatcher
from digline.suites.suite import PlannedCase

_LONGEST_SHOWN = 20_000

#: The case that a pool's thread or task is calling for, so that its output can be routed.
WORKING_ON: ContextVar[CaseState | None] = ContextVar("digline_working_on", default=None)

Load = Callable[[], Mapping[int, Sample]]


class Job(NamedTuple):
    """One sample to draw, and the checks to run on it."""

    work: CaseState
    number: int
    checks: tuple[tuple[CheckRule, Check], ...]
    confirming: bool = False
    #: How often the provider has lost this sample's answer.
    redraws: int = 0
    #: The sample is run again on the replies that it had, and nothing is paid or stored.
    repeat: bool = False

    def next_try(self, sample: Sample) -> Job:
        """The job that follows a `redrawn` sample. A stale one was not lost by the provider."""
        return self if sample.stale else self._replace(redraws=self.redraws + 1)


class CaseState:
    """One case while it is being called.

    `comparison` is set when the case has a result, and `done` when nothing more will happen.

    :param target: Calls the target on a copy of this case.
    :param load: Gives the `earlier` samples of a stored run, by index, to finish or rejudge.
    """

    __slots__ = (
        *("comparison", "done", "drawn", "earlier", "exception", "samples", "output", "planned"),
        *("load", "seconds", "spared", "skipped", "started", "target", "waiting", "watcher"),
        *("falls", "repeated", "planned_samples"),
    )

    def __init__(
        self,
        planned: PlannedCase,
        target: Callable[[Case], Any],
        load: Load | None,
        watcher: CaseWatcher,
    ) -> None:
        self.planned = planned
        self.target = target
        self.load = load
        self.watcher = watcher
        self.earlier: Mapping[int, Sample] = {}
        self.comparison: CaseComparison | None = None
        self.done = False
        self.skipped: Failure | None = None
        #: By index, with long answers cut. They are kept to show a case that is red.
        self.samples: dict[int, Sample] = {}
        #: A suspect that was not sampled again, since its suite is red anyway.
        self.spared = False
        #: The falls on promoted replies that have held through `repeated` rounds of repeats.
        self.falls: list[Fall] | None = None
        self.repeated = 0
        self.exception: BaseException | None = None
        #: How many of the `drawn` samples are planned. Those after them confirm.
        self.planned_samples = 1
        self.drawn = 0
        self.waiting = 0
        self.started: float | None = None
        self.seconds = 0.0
        #: What the case printed and logged in the pool.
        self.output: list[Any] = []

    def add(self, sample: Sample) -> None:
        response = sample.response
        if response and isinstance(response.output, str) and len(response.output) > _LONGEST_SHOWN:
            cut = replace(response, output=response.output[:_LONGEST_SHOWN])
            sample = replace(sample, response=cut)
        if response and response.refused:
            grades = tuple(replace(grade, declined=True) for grade in sample.grades)
            sample = replace(sample, grades=grades)
        self.samples[sample.index] = self.watcher.hold(sample) if sample.model_calls else sample

    def checks_named(self, names: Collection[str]) -> tuple[tuple[CheckRule, Check], ...]:
        return tuple(pair for pair in self.planned.checks if pair[0].name in names)

    def forget(self) -> None:
        """Let go of all that a finished case no longer needs: a red one is shown, no other."""
        if self.comparison and self.comparison.red:
            self.samples = {n: with_each_call(s, without_text) for n, s in self.samples.items()}
        else:
            self.samples = {}
        self.earlier = {}
        self.watcher.forget()

    def result(self, rules: Rules, samples: int) -> CaseResult | None:
        """The case's result, or None while one of its planned `samples` is missing."""
        drawn = list(map(self.samples.get, range(self.drawn)))
        if not all(drawn[:samples]):
            return None
        blank, kept = self.planned.blank, list(filter(None, drawn))
        verdicts = self._verdicts_of_one(kept[0]) if self.drawn == 1 and not blank.band else None
        verdicts = verdicts or self._verdicts(rules, drawn, samples)
        if any(map(attrgetter("model_calls"), kept)):
            verdicts = self._with_replies(verdicts, kept[:samples])
        return replace(
            blank,
            state="judged",
            per_call=None if blank.band else per_call(kept[:samples]),
            verdicts=verdicts,
            failure=next(filter(None, map(attrgetter("failure"), kept)), None),
        )

    def _with_replies(
        self, verdicts: Sequence[Verdict], planned: Sequence[Sample]
    ) -> tuple[Verdict, ...]:
        asks_judge = {rule.name: check.judge_calls > 0 for rule, check in self.planned.checks}
        digests = replies_digests(planned, asks_judge)
        return tuple([replace(verdict, replies=digests[verdict.check]) for verdict in verdicts])

    def _verdicts_of_one(self, sample: Sample) -> tuple[Verdict, ...] | None:
        """The usual case, which has nothing to fold. None when a check gave no score."""
        grades = {grade.check: grade for grade in sample.grades}
        verdicts = []
        for rule, _ in self.planned.checks:
            grade = grades.get(rule.name)
            if grade is None or grade.score is None:
                return None
            verdicts.append(verdict_of_one(rule, grade))
        return tuple(verdicts)

    def _verdicts(
        self, rules: Rules, drawn: Sequence[Sample | None], samples: int
    ) -> tuple[Verdict, ...]:
        by_check = [{grade.check: grade for grade in each.grades} if each else {} for each in drawn]
        verdicts: list[Verdict] = []
        for rule, _ in self.planned.checks:
            grades = [each.get(rule.name) for each in by_check]
            verdict = fold(rule, grades[:samples], rules.min_agreement, self.planned.blank.band)
            if len(grades) > samples:
                more = confirmation_scores(grades[samples:], forgiven_errors(rules))
                verdict = replace(verdict, confirmation=tuple(more))
            if declined := declined_places(grades):
                verdict = replace(verdict, declined=declined)
            verdicts.append(verdict)
        return tuple(verdicts)
