"""Tries a suite's checks, as they are now, on the answers that a person marked."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from digline.checks.base import Check
from digline.core.analysis.marks import GradedAnswer, without_details
from digline.core.analysis.scorings import Scoring, scoring_of, versions
from digline.core.basics.refusal import Failure
from digline.core.gate.case import Gate
from digline.core.records.case import Case
from digline.core.records.documents import CaseResult, CheckRule, Sample
from digline.engine.case_state import WORKING_ON, CaseState, Job
from digline.engine.execution.loops import Loops
from digline.engine.pool import Pool
from digline.engine.sampler import Sampler
from digline.engine.watcher import CaseWatcher
from digline.queries.mark_store import MarkStore
from digline.suites.suite import PlannedCase, Suite, case_input
from digline.system import clock


class _Task(NamedTuple):
    """A marked answer, and today's check with the mark's name."""

    answer: GradedAnswer
    rule: CheckRule
    check: Check


class Trial:
    """Scores the marked answers that today's checks have not scored yet. It calls no target.

    Each score is stored as it arrives, so a trial that is stopped pays for nothing twice.

    :param check: The one check to try. None tries all that have marks.
    """

    def __init__(self, suite: Suite, mark_store: MarkStore, check: str | None) -> None:
        self._suite = suite
        self._mark_store = mark_store
        self._key = clock.new_key()
        marks = mark_store.marks().values()
        self._marks = [mark for mark in marks if check in (None, mark.answer.rule.name)]
        self._tasks = list(self._todays_tasks())
        self._task_of: dict[CaseState, _Task] = {}
        self._rules = {(task.answer.case, task.rule.name): task.rule for task in self._tasks}

    @property
    def missing_checks(self) -> list[str]:
        """Those that have marks, and that the suite no longer has."""
        found = {task.rule.name for task in self._tasks}
        return sorted({mark.answer.rule.name for mark in self._marks} - found)

    def run(self) -> Failure | None:
        """Why the trial stopped early, if it did."""
        suite, tasks = self._suite, self._unscored()
        for check in {id(task.check): task.check for task in tasks}.values():
            check.preflight()
        for rule in {rule.digest: rule for rule in self._rules.values()}.values():
            self._mark_store.add_scoring(Scoring(rule, self._key))  # it is the newest version
        sampler = Sampler(suite, Gate(suite.rules, None), self._store, samples=1, rejudge=True)
        loops = Loops()
        pool = Pool(sampler, suite.concurrency, suite.timeout, loops.background)
        try:
            pool.submit(jobs := [self._job(task) for task in tasks])
            for job in jobs:
                pool.wait(job.work)
        finally:
            pool.drain()
            loops.close()
        return sampler.stopped

    def _todays_tasks(self) -> Iterator[_Task]:
        """An answer to a case that is gone still has the checks that all cases share."""
        planned = self._suite.planned
        plain = next((each for each in planned.values() if not each.blank.band), None)
        shared = plain.checks[: len(self._suite.rules.checks)] if plain else ()
        for answer in (mark.answer for mark in self._marks):
            for rule, check in planned[answer.case].checks if answer.case in planned else shared:
                if rule.name == answer.rule.name:
                    yield _Task(answer, rule, check)

    def _unscored(self) -> list[_Task]:
        known = [scoring_of(mark.answer) for mark in self._marks]
        known += self._mark_store.scorings(self._marks)
        scored = {
            (version.rule.digest, id)
            for name in {task.rule.name for task in self._tasks}
            for version in versions(known, name)
            for id, grade in version.grades.items()
            if grade.score is not None
        }
        return [task for task in self._tasks if (task.rule.digest, task.answer.id) not in scored]

    def _job(self, task: _Task) -> Job:
        answer, rule, check = task
        own = () if rule in self._suite.rules.checks else (rule,)
        blank = CaseResult(answer.case, None, checks=own)
        case = self._case_as_marked(answer)
        planned = PlannedCase(case, blank, ((rule, check),), case_input(case))
        stored = {0: Sample(answer.case, 0, answer.response)}
        watcher = CaseWatcher(planned.case, None, sees=self._suite.see_model_calls)
        work = CaseState(planned, lambda case: None, lambda: stored, watcher)
        work.drawn = work.waiting = 1
        self._task_of[work] = task
        return Job(work, 0, planned.checks)

    def _case_as_marked(self, answer: GradedAnswer) -> Case:
        today = self._suite.planned.get(answer.case)
        case = dataclasses.replace(today.case, calibration=None) if today else Case(answer.case)
        then = answer.given
        if case_input(case) == then:
            return case
        return dataclasses.replace(
            case,
            vars=then.vars,
            expected=then.expected,
            context=then.context,
            history=then.history,
            metadata=then.metadata,
        )

    def _store(self, record: Sample | CaseResult) -> None:
        """A sample comes in parts, and a grade's does not say which marked answer it is for."""
        work = WORKING_ON.get()
        if isinstance(record, Sample) and work:
            task = self._task_of[work]
            for grade in record.grades:
                scoring = Scoring(task.rule, self._key, {task.answer.id: without_details(grade)})
                self._mark_store.add_scoring(scoring)
