"""Draws the samples of a suite that judges answers against a reference, and the references."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from digline.checks.base import Check
from digline.checks.wrapping import beside_reference, innermost
from digline.core.basics import values
from digline.core.basics.refusal import Failure
from digline.core.gate.case import CaseComparison
from digline.core.lifecycle.promotion.renewal import (
    PROBES,
    blind_judge_sentence,
    needs_new_reference,
)
from digline.core.records.case import Case, with_reference
from digline.core.records.documents import CaseResult, CheckRule, Grade, Sample, Verdict
from digline.core.records.draws import Draw
from digline.core.records.response import Response
from digline.core.records.samples.references import REFERENCE, as_promoted, regrading_index
from digline.core.records.samples.sample_parts import has_answer, scored_checks
from digline.engine.case_state import CaseState, Job, Load
from digline.engine.execution.steps import Steps
from digline.engine.sample_parts import Checks, SampleInParts
from digline.engine.sampler import Sampler

#: The first quarter of a shorter answer may well say all that the answer does.
_SHORTEST_PROBE = 80


class References(Protocol):
    """What a run knows of references. `key` is the run's own."""

    @property
    def key(self) -> str: ...
    @property
    def promotes(self) -> bool: ...
    def approved_reference(self, case_id: str) -> Sample | None: ...
    def result_to_renew(self, case_id: str) -> CaseResult | None: ...


@dataclass
class _Progress:
    """How far one case has come.

    :param checks: The case's checks, before they are bound to a reference.
    :param reference: What answers are being judged against. It `is_new` when this run drew it.
    :param accepted: The gate's result, while the case is given a new reference.
    :param answers: The planned samples, with their answers uncut.
    """

    checks: Checks
    reference: Sample | None = None
    is_new: bool = False
    accepted: CaseComparison | None = None
    answers: dict[int, Sample] = field(default_factory=dict)


@dataclass(kw_only=True)
class ReferenceSampler(Sampler):
    """A sampler whose cases begin with a job for their reference.

    That job reads the approved reference, or draws one for a case that has none. When a promotion
    accepts a change in the case, a last job draws a new one, and judges the planned samples again.
    """

    references: References

    def __post_init__(self) -> None:
        super().__post_init__()
        self._progress: dict[CaseState, _Progress] = {}
        self._probes_begun: dict[str, int] = defaultdict(int)
        self._probes: dict[str, list[bool]] = defaultdict(list)

    def begin(
        self, case_id: str, target: Callable[[Case], Any], load: Load | None = None
    ) -> tuple[CaseState, list[Job]]:
        state, jobs = super().begin(case_id, target, load)
        if not state.planned.needs_reference:
            return state, jobs
        progress = self._progress[state] = _Progress(state.planned.checks)
        if result := self.references.result_to_renew(case_id):
            progress.accepted = self.gate.compare_case(result)
        state.waiting = 1
        return state, [Job(state, REFERENCE, ())]

    def steps(self, job: Job) -> Steps:
        if job.number != REFERENCE:
            return (yield from super().steps(job))
        state, progress = job.work, self._progress[job.work]
        self._start(state)
        renewing = progress.accepted is not None
        approved = None if renewing else self.references.approved_reference(state.planned.case.id)
        reference = approved or (yield from self._draw_reference(job, renewing))
        if reference and reference.response:
            progress.is_new = approved is None
            self._judge_against(state, reference)
            if progress.is_new:
                yield from self._probe_judges(state, reference)
            if renewing:
                yield from self._regrade(state)
        return reference

    def _draw_reference(self, job: Job, renewing: bool) -> Generator[Any, Any, Sample | None]:
        """One more draw, which no score has a say in."""
        state, earlier = job.work, job.work.earlier.get(REFERENCE)
        if has_answer(earlier) and not self.rejudge:
            return earlier
        if self.stopped or not self._admit(state.planned.calls, planned=not renewing):
            return None
        watcher = state.watcher.draw(Draw("reference"))
        drawn = yield from self._ungraded(job, watcher, called=not self.rejudge)
        if drawn and drawn.response:
            drawn = replace(drawn, reference=self.references.key)
            self.give_back(job, drawn)
            self._store_part(drawn)
        elif drawn and drawn.stale:
            self.give_back(job, drawn)
        return drawn

    def _judge_against(self, state: CaseState, reference: Sample) -> None:
        """From now on the case's checks get `reference`. Grades against another do not count."""
        assert reference.response
        progress = self._progress[state]
        progress.reference = reference
        checks = beside_reference(progress.checks, reference.response)
        state.planned = replace(state.planned, checks=checks)
        valid = (None, reference.reference)
        state.earlier = {
            index: replace(each, grades=tuple(g for g in each.grades if g.reference in valid))
            for index, each in state.earlier.items()
        }

    def _grade(self, work: CaseState, rule: CheckRule, scored: object) -> Grade:
        """A sample can fail against its reference, though the verdict has no threshold."""
        if not rule.needs_reference:
            return super()._grade(work, rule, scored)
        reference = self._progress[work].reference
        grade = super()._grade(work, replace(rule, threshold=1.0), scored)
        return replace(grade, reference=reference.reference if reference else None)

    def _probe_judges(self, state: CaseState, reference: Sample) -> Generator[Any, Any, None]:
        """Have each judge grade the reference's own first quarter, which it should fail."""
        assert reference.response
        text, progress = values.as_text(reference.response.output), self._progress[state]
        quarter = Response(text[: len(text) // 4])
        case = with_reference(state.planned.case, Response(text))
        parts = SampleInParts(reference, self._store_part, stored=True)
        watcher = state.watcher.draw(Draw("reference"))
        for rule, check in progress.checks if len(text) >= _SHORTEST_PROBE else ():
            judge = innermost(check)
            wanted = rule.needs_reference and rule.name not in scored_checks(reference)
            if wanted and self._may_probe(rule.name, judge):
                attempt = partial(judge.score, quarter, case)
                yield from self._judge(state, watcher, rule, attempt, judge.judge_calls, parts)
                parts.store()
                self._count_probe(rule.name, parts.whole)
        progress.reference = parts.whole

    def _may_probe(self, name: str, judge: Check) -> bool:
        with self._lock:
            self._probes_begun[name] += 1
            wanted = judge.judge_calls > 0 and self._probes_begun[name] <= PROBES
        return wanted and not self.stopped and self._admit(judge.judge_calls, planned=False)

    def _count_probe(self, name: str, reference: Sample) -> None:
        """A promotion that a blind judge is bound to block pays for nothing more."""
        if (told_apart := _told_apart(reference, name)) is not None:
            self._probes[name].append(told_apart)
        if self.references.promotes and 2 * self._probes[name].count(False) > PROBES:
            self.stopped = self.stopped or Failure(blind_judge_sentence(name, self._probes[name]))

    def _regrade(self, state: CaseState) -> Generator[Any, Any, None]:
        """Judge each planned sample against the new reference, on that sample's own draw."""
        answers, case = self._progress[state].answers, state.planned.case
        for index in range(self.samples):
            sample = answers.get(index) or state.earlier.get(index)
            if not (sample and sample.response):
                continue
            place = regrading_index(index)
            so_far = state.earlier.get(place) or Sample(case.id, place, called=False)
            parts = SampleInParts(so_far, self._store_part, stored=True)
            watcher = state.watcher.draw(Draw("sample", index))
            for rule, check in state.planned.checks:
                if rule.needs_reference and rule.name not in scored_checks(so_far):
                    if self.stopped or not self._admit(check.judge_calls, planned=False):
                        return
                    attempt = partial(check.attempt, sample.response, case)
                    yield from self._judge(state, watcher, rule, attempt, check.judge_calls, parts)
                    parts.store()
            answers[index], answers[place] = sample, parts.whole

    def finish(self, job: Job, sample: Sample | None) -> list[Job]:
        state = job.work
        if job.number != REFERENCE:
            if state in self._progress and sample and not (job.confirming or job.repeat):
                self._progress[state].answers[job.number] = sample
            return super().finish(job, sample)
        with self._lock:
            progress = self._progress[state]
            if sample and not sample.response:
                self._store_part(sample)
                if sample.redrawn:
                    return [job.next_try(sample)]
            if progress.accepted:
                renewed = self._renewed_verdicts(state) if has_answer(sample) else ()
                return self._conclude_with(state, progress.accepted, renewed)
            if sample is None:
                return self._advance(state)
            if not sample.response:
                return self._conclude(state, self.gate.compare_case(_unjudged(state, sample)))
            state.waiting = self.samples
            return [Job(state, index, state.planned.checks) for index in range(self.samples)]

    def _conclude(self, work: CaseState, compared: CaseComparison) -> list[Job]:
        progress = self._progress.get(work)
        if progress and progress.is_new:
            return self._conclude_with(work, compared, self._of_reference(work, compared.result))
        if progress and self.references.promotes and needs_new_reference(compared):
            progress.accepted, work.waiting = compared, 1
            return [Job(work, REFERENCE, ())]
        return self._conclude_with(work, compared, ())

    def _conclude_with(
        self, state: CaseState, compared: CaseComparison, renewed: tuple[Verdict, ...]
    ) -> list[Job]:
        self._progress.pop(state, None)
        if renewed:
            compared = replace(compared, result=replace(compared.result, renewed=renewed))
        return super()._conclude(state, compared)

    def _renewed_verdicts(self, state: CaseState) -> tuple[Verdict, ...]:
        regraded = CaseState(state.planned, state.target, None, state.watcher)
        regraded.drawn = self.samples
        for sample in as_promoted(self._progress[state].answers):
            regraded.add(sample)
        result = regraded.result(self.suite.rules, self.samples)
        grades = (grade for sample in regraded.samples.values() for grade in sample.grades)
        is_whole = len({grade.reference for grade in grades if grade.reference}) == 1
        return self._of_reference(state, result) if result and is_whole else ()

    def _of_reference(self, state: CaseState, result: CaseResult) -> tuple[Verdict, ...]:
        """The verdicts against the new reference, or none unless each has a score."""
        reference = self._progress[state].reference
        assert reference
        names = {rule.name for rule, _ in state.planned.checks if rule.needs_reference}
        verdicts = [verdict for verdict in result.verdicts if verdict.check in names]
        if any(verdict.reference != reference.reference for verdict in verdicts):
            return ()
        return tuple(replace(v, told_apart=_told_apart(reference, v.check)) for v in verdicts)


def _told_apart(reference: Sample, check: str) -> bool | None:
    """Whether the judge of `check` failed the reference's first quarter, if it said."""
    scores = (grade.score for grade in reference.grades if grade.check == check)
    return next((score == 0 for score in scores if score is not None), None)


def _unjudged(state: CaseState, reference: Sample) -> CaseResult:
    """The result of a case whose target gave no reference. No sample is worth paying for then."""
    verdicts = tuple(Verdict(rule.name, "error", errors=1) for rule, _ in state.planned.checks)
    return replace(
        state.planned.blank, state="judged", verdicts=verdicts, failure=reference.failure
    )
