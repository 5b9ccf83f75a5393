"""Decides which samples a suite's cases need, and draws them."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from digline.checks.base import failed_grade, grade
from digline.core.basics.refusal import Failure, RefusedError, StopSuite, describe
from digline.core.gate.case import CaseComparison, Gate
from digline.core.records.case import Case, own_copy
from digline.core.records.documents import CaseResult, CheckRule, Grade, Sample
from digline.core.records.draws import Draw
from digline.core.records.model_calls import Bill, ModelCall, is_billed, paid_share
from digline.core.records.response import Response, as_response
from digline.engine.budget import Budget
from digline.engine.case_state import CaseState, Job, Load
from digline.engine.confirmation import ENOUGH_CONFIRMED, Confirmer
from digline.engine.execution.steps import (
    CallTimeout,
    NoAnswer,
    Raised,
    Steps,
    TargetResult,
    bill_on,
)
from digline.engine.reasoning import without_reasoning
from digline.engine.redraws import MOST_IN_A_ROW, Redraws, was_lost
from digline.engine.sample_parts import SampleInParts, may_take_long, still_needed
from digline.engine.watcher import CaseWatcher, Recordings, SampleWatcher, StepResult
from digline.llm.clients.wrapping import wrap_clients
from digline.llm.prices.unknown_costs import name_the_setting, way_to_a_cost
from digline.llm.providers.sdk_objects import unpack_sdk_reply
from digline.suites.suite import Suite, distinct_checks
from digline.transport.secrets import has_leaked, mask_secrets


@dataclass
class Sampler:
    """The state of one suite's run. `Inline` or a `Pool` makes the calls.

    :param emit: Stores records as soon as they exist.
    :param samples: How many are planned for each case.
    :param confirm: Whether suspects are sampled again.
    :param enough_confirmed: This process's share of `ENOUGH_CONFIRMED`, or None to confirm all.
    :param rejudge: Answers come from the earlier samples, and the target is never called.
    :param skips: Exceptions with which a target skips its case.
    :param keep_exceptions: For a debugger.
    :param recordings: The earlier samples, whose model calls are compared with and replayed.
    :param redraws: The allowance for calls that the provider lost.
    """

    suite: Suite
    gate: Gate
    emit: Callable[[Sample | CaseResult], None]
    samples: int
    budget: Budget = field(default_factory=Budget)
    confirm: bool = True
    enough_confirmed: int | None = ENOUGH_CONFIRMED
    rejudge: bool = False
    skips: tuple[type[BaseException], ...] = ()
    keep_exceptions: bool = False
    recordings: Recordings | None = None
    redraws: Redraws = field(default_factory=lambda: Redraws(0))
    #: Why no more calls are made.
    stopped: Failure | None = None
    #: Why a call was not made, though the others go on.
    capped: Failure | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        checks = (check for _, check in distinct_checks(self.suite.planned.values()))
        self._plain_checks = {id(check) for check in checks if not may_take_long(check)}
        self._confirmer = Confirmer(self.gate, self.samples, self.enough_confirmed)
        if self.suite.see_model_calls:
            wrap_clients()

    def begin(
        self, case_id: str, target: Callable[[Case], Any], load: Load | None = None
    ) -> tuple[CaseState, list[Job]]:
        planned = self.suite.planned[case_id]
        watcher = CaseWatcher(
            planned.case,
            self.recordings,
            sees=self.suite.see_model_calls,
            volatile=tuple(self.suite.volatile),
        )
        work = CaseState(planned, target, load, watcher)
        work.planned_samples = work.drawn = work.waiting = self.samples
        return work, [Job(work, number, work.planned.checks) for number in range(self.samples)]

    def steps(self, job: Job) -> Steps:
        """Draw one sample."""
        if job.repeat:
            return (yield from self._repeat(job))
        work, case = job.work, job.work.planned.case
        self._start(work)
        earlier = work.earlier.get(job.number)
        answered, checks = (
            (False, job.checks) if self.rejudge else still_needed(earlier, job.checks)
        )
        if not checks:
            return earlier
        if self.stopped or work.skipped is not None:
            return None
        called = not (answered or case.calibration or self.rejudge)
        if self.budget.has_caps and not job.redraws:
            calls = (work.planned.calls if called else 0) + sum(c.judge_calls for _, c in checks)
            if not self._admit(calls, planned=not job.confirming):
                return None
        watcher = work.watcher.draw(Draw.of_sample(job.number, work.planned_samples))
        sample = earlier if answered else (yield from self._ungraded(job, watcher, called))
        if sample is None or sample.response is None:
            return sample
        parts = SampleInParts(sample, self._store_part, stored=answered)
        for rule, check in checks:
            attempt = partial(check.attempt, sample.response, case)
            if id(check) in self._plain_checks:  # it has no call to watch, pay for or make again
                graded = self._grade(work, rule, (yield attempt))
                parts.add(name_the_setting(graded, sample.model_calls))
            else:
                parts.store()
                yield from self._judge(work, watcher, rule, attempt, check.judge_calls, parts)
        parts.store()
        return parts.whole

    def _start(self, work: CaseState) -> None:
        with self._lock:
            if work.started is None:
                work.started = time.perf_counter()
                work.earlier = work.load() if work.load else work.earlier

    def _repeat(self, job: Job) -> Steps:
        """Run a sample again on the replies that it had. None when it gave no answer on those."""
        work, case = job.work, job.work.planned.case
        watcher = work.watcher.repeat(work.samples[job.number])
        answer = (yield from self._draw(work, watcher)).answer
        if not isinstance(answer, Response):
            return None
        grades = []
        for rule, check in job.checks:
            seen = yield from watcher.step(partial(check.attempt, answer, case))
            grades.append(self._grade(work, rule, seen.value))
        return None if watcher.missed else Sample(case.id, job.number, grades=tuple(grades))

    def _admit(self, calls: int, *, planned: bool) -> bool:
        """Calls beyond the plan take only what the plan leaves of a cap, and never stop it."""
        if cap := self.budget.out_of_money():
            self.stopped = cap
        elif cap := self.budget.admit(calls, planned=planned):
            self.capped = cap
        return cap is None

    def _ungraded(
        self, job: Job, watcher: SampleWatcher, called: bool
    ) -> Generator[Any, Any, Sample | None]:
        """A sample with its answer, or with the reason why it has none."""
        work, case = job.work, job.work.planned.case
        if calibration := case.calibration:
            asked = TargetResult(as_response(Response(calibration.output, input=calibration.input)))
        elif self.rejudge:
            earlier = work.earlier.get(job.number)
            asked = TargetResult(_recorded(work, earlier), earlier.model_calls if earlier else ())
        else:
            asked = yield from self._draw(work, watcher)
        if (answer := asked.answer) is None:
            return None
        sample = Sample(
            case.id,
            job.number,
            response=answer if isinstance(answer, Response) else None,
            given=work.planned.given if job.number == 0 else None,
            confirming=job.confirming,
            called=called,
            model_calls=asked.calls,
            turns=asked.turns,
            user=asked.user,
            redrawn=asked.lost and self._may_redraw(job.redraws, work.planned.calls),
        )
        if watcher.is_stale:  # only what it paid for is worth keeping
            paid = tuple(call for call in asked.calls if not call.replayed)
            sample = replace(sample, model_calls=paid, redrawn=True, stale=True)
        return replace(sample, **answer._asdict()) if isinstance(answer, NoAnswer) else sample

    def _judge(
        self,
        work: CaseState,
        watcher: SampleWatcher,
        rule: CheckRule,
        attempt: Callable[[], Any],
        calls: int,
        parts: SampleInParts,
    ) -> Generator[Any, Any, None]:
        """Add one check's grade to `parts`. Asking for it takes so many `calls`."""
        for redraws in itertools.count():
            seen = yield from watcher.step(attempt)
            graded = seen.charged(self._grade(work, rule, seen.value))
            if graded.cost_usd is not None or graded.usage is not None or seen.calls:
                self._pay_if_billed(Bill(graded.cost_usd, graded.usage), seen.calls)
            parts.add(graded)
            if watcher.is_stale:
                watcher = watcher.anew()
            elif not (was_lost(seen) and self._may_redraw(redraws, calls)):
                return
            parts.store(redrawn=True)

    def _may_redraw(self, so_far: int, calls: int) -> bool:
        """With one sample a case, an error is the result. With several, a lost one is replaced."""
        return (
            self.suite.samples > 1
            and so_far < MOST_IN_A_ROW
            and not self.stopped
            and self.redraws.take()
            and self._admit(calls, planned=False)
        )

    def _draw(self, work: CaseState, watcher: SampleWatcher) -> Generator[Any, Any, TargetResult]:
        """One answer, which may be a whole conversation."""
        if work.planned.case.most_turns:
            from digline.engine.conversation import Conversation, TurnServices

            ask, failure = partial(self._ask, work, watcher), partial(self.failure, work)
            caller = TurnServices(ask, watcher.step, self._pay_if_billed, failure, self._is_stopped)
            asked = yield from Conversation(work.planned, caller).hold()
        else:
            asked = yield from self._ask(work, watcher, own_copy(work.planned.case))
        if isinstance(asked.answer, Response) and asked.calls:
            return asked._replace(answer=watcher.steadied(asked.answer, asked.calls))
        return asked

    def _is_stopped(self) -> Failure | None:
        self.stopped = self.stopped or self.budget.out_of_money()
        return self.stopped

    def _ask(
        self, work: CaseState, watcher: SampleWatcher, case: Case
    ) -> Generator[Any, Any, TargetResult]:
        seen = yield from watcher.step(partial(work.target, case))
        return TargetResult(self._answer(work, seen), seen.calls, lost=was_lost(seen))

    def _answer(self, work: CaseState, seen: StepResult) -> Response | NoAnswer | None:
        if not isinstance(seen.value, Raised):
            try:
                returned = unpack_sdk_reply(seen.value, calls_were_seen=bool(seen.calls))
                answer = seen.completed(as_response(returned, seen.took_ms))
            except RefusedError as exc:
                self._pay_if_billed(Bill(), seen.calls)
                return NoAnswer(describe(exc, "the target gave no usable answer"))
            self._pay(Bill(answer.cost_usd, answer.usage), seen.calls)
            return without_reasoning(answer)
        raised = seen.value.exception
        billed = bill_on(raised)
        self._pay_if_billed(billed, seen.calls)
        if isinstance(raised, self.skips):
            work.skipped = describe(raised, "the target skipped the case")
            return None
        failure = self.failure(work, raised, "the target")
        return None if isinstance(raised, StopSuite) else NoAnswer(failure, *billed)

    def _grade(self, work: CaseState, rule: CheckRule, scored: object) -> Grade:
        name = rule.name
        if isinstance(scored, Raised):
            cost, usage = bill_on(scored.exception)
            failure = self.failure(work, scored.exception, f"check {name}")
            return Grade(name, "error", cost_usd=cost, usage=usage, failure=failure)
        try:
            return grade(name, rule.threshold, scored)
        except Exception as exc:
            return failed_grade(name, exc)

    def _pay(self, stated: Bill, calls: Sequence[ModelCall]) -> None:
        """Count against the cap what was not replayed."""
        if not self.budget.has_caps:
            return
        cost = paid_share(stated, calls).cost_usd if calls else stated.cost_usd
        self.stopped = self.budget.spend(cost, way_to_a_cost(calls)) or self.stopped

    def _pay_if_billed(self, stated: Bill, calls: Sequence[ModelCall]) -> None:
        if is_billed(stated, calls):
            self._pay(stated, calls)

    def give_back(self, job: Job, sample: Sample) -> None:
        """What was replayed does not count against the cap on calls."""
        is_whole = sample.stale or job.number not in job.work.earlier
        if self.budget.has_caps and is_whole and not job.redraws:
            to_judges = ((rule.name, check.judge_calls) for rule, check in job.checks)
            self.budget.give_back(sample, job.work.planned.calls * sample.called, to_judges)

    def failure(self, work: CaseState | None, exc: BaseException, who: str) -> Failure:
        """Describe what `who` raised, and stop the suite if that is what it asks for."""
        if work and self.keep_exceptions:
            work.exception = work.exception or exc
        failure = describe(exc, f"{who} failed")
        if isinstance(exc, CallTimeout):
            sentence = f"{who} timed out after {self.suite.timeout:g} s"
            return Failure(sentence, "TimeoutError", locations=failure.locations)
        if isinstance(exc, StopSuite):
            self.stopped = self.stopped or failure
        return failure

    def finish(self, job: Job, sample: Sample | None) -> list[Job]:
        """Take in what `steps` returned, and give the jobs that follow from it."""
        work = job.work
        with self._lock:
            if job.repeat:
                self._confirmer.add_repeat(job, sample)
            elif sample is not None:
                is_new = sample is not work.earlier.get(job.number)
                sample = _without_secrets(sample)
                work.add(sample)
                self.give_back(job, sample)
                if is_new and sample.response is None:  # `steps` has stored any other, in parts
                    self._store(sample)
                if sample.redrawn:
                    return [job.next_try(sample)]
            work.waiting -= 1
            return [] if work.waiting else self._advance(work)

    def _advance(self, work: CaseState) -> list[Job]:
        result = work.result(self.suite.rules, work.planned_samples)
        if result is None and work.skipped is not None:
            why = work.skipped
            result = replace(work.planned.blank, state="skipped", reason=why.message, failure=why)
        if result is None:
            return self._close(work)
        compare = self.gate.compare_case if self.rejudge else partial(self._confirmer.compare, work)
        compared = compare(result)
        goes_on = self.confirm and not self.stopped
        if goes_on and (jobs := self._confirmer.next_jobs(work, compared)):
            return jobs
        return self._conclude(work, compared)

    def _conclude(self, work: CaseState, compared: CaseComparison) -> list[Job]:
        """Store the case's result, after which it needs no more jobs."""
        result = compared.result
        if change := work.watcher.change(compared, work.samples.values()):
            result = replace(result, call_change=change)
        work.comparison = replace(compared, result=result) if change else compared
        self._store(result)
        return self._close(work)

    def _close(self, work: CaseState) -> list[Job]:
        work.seconds = time.perf_counter() - (work.started or time.perf_counter())
        work.forget()
        work.done = True
        return []

    def _store_part(self, part: Sample) -> None:
        self._store(_without_secrets(part))

    def _store(self, record: Sample | CaseResult) -> None:
        try:
            self.emit(record)
        except RefusedError as exc:  # answers that cannot be kept are not worth paying for
            self.stopped = self.stopped or describe(exc)


def _without_secrets(sample: Sample) -> Sample:
    """The answer has been judged as it came. What is kept of it shows no key that it held."""
    if not has_leaked():
        return sample
    grades = tuple(replace(mask_secrets(grade), check=grade.check) for grade in sample.grades)
    return replace(mask_secrets(sample), case=sample.case, given=sample.given, grades=grades)


def _recorded(work: CaseState, earlier: Sample | None) -> Response | NoAnswer:
    first, planned = work.earlier.get(0), work.planned
    if earlier is None or earlier.confirming or earlier.response is None:
        return NoAnswer(Failure("the stored run has no answer for this case"))
    if first and first.given and first.given.asked != planned.given.asked:
        return NoAnswer(
            Failure("the stored answer was given to other vars or turns: the case has been edited")
        )
    return earlier.response
