"""Decides what follows a case's planned samples: free repeats first, and then new draws."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.gate.case import CaseComparison, Change, Gate
from digline.core.gate.outcomes import WORSE
from digline.core.gate.replay.pairing import grade_of
from digline.core.gate.replay.repeated_falls import (
    fails_anew,
    fall_on_same_replies,
    pair_without_digest,
)
from digline.core.records.documents import CaseResult, Sample
from digline.core.records.verdicts import forgiven_errors
from digline.engine.case_state import CaseState, Job

#: With this many cases confirmed the suite is red, and more confirmation would only cost money.
ENOUGH_CONFIRMED = 10


class Confirmer:
    """Tests the suspects of one suite's run. The sampler's lock guards it.

    :param samples: How many are planned for each case.
    :param enough: After so many confirmed cases, further suspects are spared. None spares none.
    """

    def __init__(self, gate: Gate, samples: int, enough: int | None) -> None:
        self._gate = gate
        self._enough = enough
        self._quick = samples < gate.rules.samples
        self._confirmed = 0
        #: The checks that gave two scores to the same replies, so that repeats prove nothing.
        self._varying: set[str] = set()

    def compare(self, work: CaseState, result: CaseResult) -> CaseComparison:
        """`result` beside the baseline, with what the promoted samples and the repeats add."""
        compared, baseline = self._gate.compare_case(result), self._gate.baseline
        if baseline is None or not work.watcher.replays:
            return compared
        planned, promoted = self._planned(work), work.watcher.approved_samples()
        format2 = baseline.header.format < 3
        proofs = {
            fall.check: fall.proof for fall in work.falls or () if work.repeated >= fall.repeats
        }
        verdicts = tuple(
            replace(verdict, repeated_fall=proofs[verdict.check])
            if verdict.check in proofs
            else verdict
            for change in compared.changes
            for verdict in [pair_without_digest(change, planned, promoted, format2=format2)]
        )
        if verdicts == result.verdicts:
            return compared
        return self._gate.compare_case(replace(result, verdicts=verdicts))

    def next_jobs(self, work: CaseState, compared: CaseComparison) -> list[Job]:
        """The jobs that the case still needs. With none, `compared` is its result."""
        if not (compared.red or work.watcher.replays) or compared.result.errored:
            return []
        if self._enough is not None and self._confirmed >= (1 if self._quick else self._enough):
            work.spared = bool(self._suspects(work, compared.changes))
            return []
        jobs = (
            self._rest_of_the_promoted(work, compared)
            or self._repeats(work, compared)
            or self._new_draws(work, compared)
        )
        work.waiting = len(jobs)
        if not jobs and compared.outcome in WORSE:
            was_tested = work.drawn > work.planned_samples or work.repeated > 0
            self._confirmed += was_tested or self._quick
        return jobs

    def _planned(self, work: CaseState) -> list[Sample]:
        return [work.samples[index] for index in range(work.planned_samples)]

    def _rest_of_the_promoted(self, work: CaseState, compared: CaseComparison) -> list[Job]:
        """Plan all of a case's samples in a quick run, where its one sample tells too little."""
        if not (self._quick and work.watcher.replays and work.drawn == 1):
            return []
        planned, promoted = self._planned(work), work.watcher.approved_samples()
        if not any(fails_anew(change, planned, promoted) for change in compared.changes):
            return []
        work.drawn = work.planned_samples = min(len(promoted), self._gate.rules.samples)
        return [Job(work, number, work.planned.checks) for number in range(1, work.drawn)]

    def _repeats(self, work: CaseState, compared: CaseComparison) -> list[Job]:
        """One more repeat of each sample that fell on promoted replies, while none has varied."""
        if not work.watcher.replays:
            return []
        if work.falls is None:
            planned, promoted = self._planned(work), work.watcher.approved_samples()
            found = (fall_on_same_replies(each, planned, promoted) for each in compared.changes)
            work.falls = [fall for fall in found if fall]
        work.falls = [
            fall
            for fall in work.falls
            if work.repeated >= fall.repeats or fall.check not in self._varying
        ]
        if not (unproven := [fall for fall in work.falls if work.repeated < fall.repeats]):
            return []
        work.repeated += 1
        jobs = []
        for index in sorted({index for fall in unproven for index in fall.scores}):
            names = {fall.check for fall in unproven if index in fall.scores}
            jobs.append(Job(work, index, work.checks_named(names), repeat=True))
        return jobs

    def add_repeat(self, job: Job, repeat: Sample | None) -> None:
        """Drop each fall that this repeat does not show again. One with no score shows none."""
        work = job.work
        for rule, _ in job.checks:
            grade = grade_of(repeat, rule.name) if repeat else None
            first = grade_of(work.samples[job.number], rule.name)
            if grade is None or first is None or grade.score != first.score:
                work.falls = [fall for fall in work.falls or () if fall.check != rule.name]
                if grade is not None:
                    self._varying.add(rule.name)

    def _suspects(self, work: CaseState, changes: Sequence[Change]) -> list[Change]:
        """One that lost more samples to errors than are forgiven stays unconfirmed."""
        least = work.drawn - work.planned_samples - forgiven_errors(self._gate.rules)
        return [each for each in changes if each.wanted and len(each.after.confirmation) >= least]

    def _new_draws(self, work: CaseState, compared: CaseComparison) -> list[Job]:
        if not (suspects := self._suspects(work, compared.changes)):
            return []
        checks = work.checks_named({change.rule.name for change in suspects})
        start = work.drawn
        work.drawn += min(change.wanted for change in suspects)
        return [Job(work, number, checks, confirming=True) for number in range(start, work.drawn)]
