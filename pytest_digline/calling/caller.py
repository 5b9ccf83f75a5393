"""Calls one suite's cases as their items run, or ahead of them."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any

import pytest
from msgspec.structs import replace

from digline.core.basics.frames import foreign, frames_of
from digline.core.basics.refusal import Failure, describe
from digline.core.basics.words import listed
from digline.core.gate.case import CaseComparison
from digline.core.lifecycle.modes import Mode
from digline.core.records.case import Case
from digline.core.records.documents import Sample, Verdict
from digline.engine.case_state import CaseState, Job
from digline.engine.execution.steps import Raised
from digline.engine.inline import GetLoop, Inline
from digline.engine.redraws import Redraws, allowance_for
from digline.engine.sampler import ENOUGH_CONFIRMED, Sampler
from digline.runs.opening import planned_calls
from digline.runs.suite_run import Advice, Event, Masked, Stopped, SuiteRun
from digline.transport.watching import REPLAYING, setting
from pytest_digline import internals
from pytest_digline.calling import capture, fixtures
from pytest_digline.calling.progress import Counter
from pytest_digline.calling.schedule import Schedule
from pytest_digline.collect.item import CaseItem, Variant
from pytest_digline.options import OPTIONS
from pytest_digline.reporting import outcome

if TYPE_CHECKING:
    from digline.engine.pool import Pool

_FOREVER = 1e9
_SLOW = 5.0


class Caller:
    """Runs the cases of one suite, a batch at a time.

    A batch is a stretch of this suite's items with no other test between them. Shared fixtures
    and the pool last for one batch.
    """

    def __init__(
        self,
        config: pytest.Config,
        schedule: Schedule,
        variant: Variant,
        suite_run: SuiteRun,
        send: Callable[[Event], None],
    ) -> None:
        self._config = config
        self._schedule = schedule
        self._suite = suite = variant.suite
        self._options = options = config.stash[OPTIONS]
        self.suite_run = suite_run
        self.send = send
        self._tracing = bool(config.getoption("trace", False))
        debugging = self._tracing or bool(config.getoption("usepdb", False))
        self.concurrency = 1 if debugging else options.concurrency or suite.concurrency
        self._timeout = _FOREVER if debugging else suite.timeout
        first = variant.items[0]
        self._parameters = internals.parameter_names(first)
        self._loop_scope = fixtures.loop_scope(first)
        #: The fixtures that keep this suite's cases from overlapping.
        self._per_case = (
            fixtures.needing_the_case(first) if suite.shared_fixtures else fixtures.per_item(first)
        )
        self.shares_fixtures = suite.shared_fixtures and not self._per_case
        #: The calls to the target, and those to judges, before any confirmation.
        self.planned_calls = planned_calls(suite, suite_run)
        planned = sum(self.planned_calls)
        schedule.budget.reserve(planned)
        self._sampler = Sampler(
            suite,
            suite_run.gate,
            send,
            suite_run.samples,
            schedule.budget,
            confirm=suite_run.mode.calls_target and not options.promote,
            enough_confirmed=max(ENOUGH_CONFIRMED // schedule.workers, 1),
            rejudge=suite_run.mode is Mode.REJUDGED,
            skips=(pytest.skip.Exception,),
            keep_exceptions=debugging,
            recordings=suite_run,
            redraws=Redraws(allowance_for(planned // schedule.workers)),
        )
        self._inline = Inline(self._sampler, schedule.alarm, self._timeout)
        self._pool: Pool | None = None
        self._batch: contextlib.ExitStack | None = None
        self._first_function: Any = None
        self._fresh: fixtures.FreshFixtures | None = None
        self._works: dict[str, CaseState] = {}
        self._results: dict[str, CaseComparison] = {}
        self._setup_failures: dict[str, str] = {}
        self._begun = 0
        self._serial_seconds = 0.0
        self._called_ahead = False
        self._checked = self._stop_told = False
        self.finalizers: list[Callable[[], object]] = []

    def needs_fixtures(self, case_id: str) -> bool:
        if case_id in self._works:
            return True
        return not (self._sampler.stopped or self._result(case_id))

    def _result(self, case_id: str) -> CaseComparison | None:
        """What is known of a case so far, from its calls or from the stored run."""
        if case_id not in self._results:
            work = self._works.get(case_id)
            if work and work.comparison:
                self._results[case_id] = work.comparison
            elif self.suite_run.stored and (kept := self.suite_run.kept_result(case_id)):
                self._results[case_id] = self.suite_run.gate.compare_case(kept)
        return self._results.get(case_id)

    def was_set_up(self, item: CaseItem) -> None:
        if self._batch is None and item.parent:
            self._batch = contextlib.ExitStack()
            self._first_function = item.obj
            # For a session that ends early. It runs before the wider fixtures are torn down.
            item.parent.addfinalizer(self.release)

    def was_torn_down(self) -> None:
        renewing = self._fresh is not None and self._fresh.renewing
        if getattr(self._schedule.next_item, "caller", None) is not self and not renewing:
            self.release()

    def release(self) -> None:
        """End the batch: no call may outlive the fixtures that it uses."""
        batch, self._batch = self._batch, None
        finalizers, self.finalizers = self.finalizers, []
        with contextlib.ExitStack() as stack:
            for finalizer in finalizers:
                stack.callback(finalizer)
            if batch:
                stack.push(batch)
            if self._pool:
                stack.callback(self._pool.drain)
        self._pool, self._called_ahead = None, False
        self._works = {id: work for id, work in self._works.items() if work.done}
        self._tell_stop()

    def advise(self) -> None:
        if self._sampler.capped:
            self.send(Stopped(self._sampler.capped))
        if self._serial_seconds > _SLOW and self._begun > 1 and self.concurrency == 1:
            way = "set concurrency=8, or pass --digline-concurrency=8, to overlap them"
            self.send(Advice(f"the calls were slow and ran one at a time: {way}"))

    def abandon(self) -> None:
        if self._pool:
            self._pool.abandon()

    def setup_failed(self, item: CaseItem, exc: BaseException, said: str = "") -> None:
        """Store why a case has no answer. What pytest `said` of it, once known, may add to that."""
        if item.case_id in self._works or self._result(item.case_id):
            return
        failure = describe(exc, "a fixture failed")
        if said and not foreign(frames_of(exc)):
            failure = _refused_by_pytest(item, exc, said)
        suspended = self._suite.planned[item.case_id].blank.state == "suspended"
        if not suspended and self._setup_failures.get(item.case_id) != failure.sentence:
            self._setup_failures[item.case_id] = failure.sentence
            self._send_error(item.case_id, failure)

    def _send_error(self, case_id: str, failure: Failure) -> None:
        planned = self._suite.planned[case_id]
        verdicts = tuple(Verdict(rule.name, "error", errors=1) for rule, _ in planned.checks)
        self.send(replace(planned.blank, state="judged", verdicts=verdicts, failure=failure))

    def run(self, item: CaseItem) -> None:
        """Get the item's result, and raise what pytest should report. A rerun gets the same."""
        work = self._works.get(item.case_id)
        if not (work and work.done) and self.needs_fixtures(item.case_id):
            try:
                work = self._call(item)
            except Exception as exc:  # what user code raises has become a value by now
                self._sampler.stopped = describe(exc)
        if work and work.output:
            capture.replay(self._config, work)
        self._tell_stop()
        outcome.report(item, self.suite_run, self._result(item.case_id), work)

    def _call(self, item: CaseItem) -> CaseState | None:
        if not self._checked:
            self._checked = True
            self._preflight(self._loops(item)[1])
            if self._sampler.stopped:
                return None
        if self.concurrency > 1 and not self._per_case:
            return self._call_ahead(item, self._loops(item)[0])
        return self._call_in_turn(item)

    def _loops(self, item: CaseItem) -> tuple[Any, GetLoop]:
        """The event loop of the item's fixtures, if any, and what gives a loop for its calls."""
        loop = fixtures.owning_loop(item, self._loop_scope)
        return loop, lambda: loop or self._schedule.loops.inline()

    def _call_in_turn(self, item: CaseItem) -> CaseState:
        """Draw the case's samples one after another, each on fixtures that no other has used."""
        fresh = None
        if self._per_case and not self._suite.shared_fixtures:
            self._fresh = fresh = fixtures.FreshFixtures(item, self._parameters)
        work, jobs = self._begin(item.case_id, fresh.call if fresh else self._target(item))
        queue = deque(jobs)
        while queue:
            job = queue.popleft()
            ended = self._sampler.stopped or work.skipped
            raised = fresh.renew() if fresh and not ended else None
            if raised is None:
                queue += self._draw(item, job)
            elif isinstance(raised, pytest.skip.Exception):
                work.skipped = describe(raised, "a fixture skipped the case")
                queue += self._sampler.finish(job, None)
            else:
                failure = self._sampler.failure(work, raised, "a fixture")
                lost = Sample(item.case_id, job.number, failure=failure, called=False)
                queue += self._sampler.finish(job, replace(lost, confirming=job.confirming))
        self._serial_seconds += work.seconds
        return work

    def _draw(self, item: CaseItem, job: Job) -> list[Job]:
        loop, get_loop = self._loops(item)
        if not self._schedule.has_alarm and self._timeout != _FOREVER:
            return self._new_pool(1, loop).run_one(job)
        if self._tracing:
            with _stopping_in(item.obj):
                return self._inline.run_one(job, get_loop)
        return self._inline.run_one(job, get_loop)

    def _preflight(self, get_loop: GetLoop) -> None:
        if self.concurrency > 1 and self._per_case:
            way = "" if self._suite.shared_fixtures else ": widen its scope, or set shared_fixtures"
            names = listed(self._per_case)
            self.send(
                Advice(f"warning: cases ran one at a time, as each sets up fixture {names}{way}")
            )
        for preflight in self._suite.preflights(calls_target=self.suite_run.mode.calls_target):
            with setting(REPLAYING, self.suite_run.replays):
                returned = self._inline.call(preflight, get_loop)
            if isinstance(returned, Raised):
                if isinstance(returned.exception, pytest.skip.Exception):
                    self._checked = False
                    raise returned.exception
                self._sampler.stopped = self._sampler.failure(None, returned.exception, "preflight")
                return

    def _target(self, item: CaseItem) -> Callable[[Case], Any]:
        # In a class, shared fixtures have set up the instance of the batch's first item.
        function = self._first_function if self.shares_fixtures else item.obj
        arguments = {name: item.funcargs[name] for name in self._parameters if name != "case"}
        return lambda case: function(**arguments, case=case)

    def _begin(self, case_id: str, target: Callable[[Case], Any]) -> tuple[CaseState, list[Job]]:
        earlier = partial(self.suite_run.kept_samples, case_id) if self.suite_run.stored else None
        work, jobs = self._sampler.begin(case_id, target, earlier)
        self._works[case_id] = work
        self._begun += 1
        return work, jobs

    def _new_pool(self, size: int, loop: Any) -> Pool:
        from digline.engine.pool import Pool

        schedule = self._schedule
        if self._batch and self._pool is None:
            self._batch.enter_context(capture.route_output(self._config))
        driven = (loop, schedule.alarm) if loop else None
        self._pool = Pool(self._sampler, size, self._timeout, schedule.loops.background, driven)
        return self._pool

    def _call_ahead(self, item: CaseItem, loop: Any) -> CaseState | None:
        """Queue this case and those that follow it, and wait for this one."""
        schedule, target = self._schedule, self._target(item)
        pool = self._pool or self._new_pool(self.concurrency, loop)
        wanted = [item]
        if schedule.bounded or not self._called_ahead:
            wanted += schedule.following(item, 2 * self.concurrency if schedule.bounded else None)
        self._called_ahead = True
        for each in wanted:
            # Marks of its own may skip an item, so it is called only when its turn has come.
            plain = each is item or each.own_markers == item.own_markers
            if plain and each.case_id not in self._works and self.needs_fixtures(each.case_id):
                pool.submit(self._begin(each.case_id, target)[1])
        work = self._works.get(item.case_id)
        if work and not work.done:
            counter = Counter(self._config)
            pool.wait(work, lambda: counter.show(f" {pool.finished} of {self._begun} done"))
            counter.clear()
        return work

    def _tell_stop(self) -> None:
        if self._sampler.stopped and not self._stop_told:
            self._stop_told = True
            self.send(Stopped(self._sampler.stopped))

    def reported(self, item: CaseItem, report: pytest.TestReport) -> None:
        """Notice what pytest made of an item that differs from what digline found."""
        case_id = item.case_id
        work, compared = self._works.get(case_id), self._result(case_id)
        red = compared is not None and compared.red
        if report.when == "call":
            if work and self._pool:
                report.duration = work.seconds
            if report.failed and compared and outcome.is_error(self.suite_run, compared, work):
                outcome.mark_error(self._config, report)
            if work and compared and not red:
                del self._works[case_id]
        green = report.passed or report.skipped
        if green and not self._options.promote and (red or _is_early_xfail(report)):
            self.send(Masked(case_id))
        elif report.skipped and not (compared or work or self._sampler.stopped):
            blank = self._suite.planned[case_id].blank
            if blank.state == "pending" and not _is_early_xfail(report):
                why = skip_of(report, "pytest skipped the case")
                self.send(replace(blank, state="skipped", reason=why.message, failure=why))


def _refused_by_pytest(item: CaseItem, exc: BaseException, said: str) -> Failure:
    """A set-up that pytest itself gave up, as for a wrong mark. No line of the project raised."""
    sentence = "pytest could not set up the case"
    if isinstance(exc, pytest.FixtureLookupError) and exc.argname in item.fixturenames:
        sentence += f": there is no fixture {exc.argname}"  # which a signature spells out
    file, line, _ = item.reportinfo()
    place = f"{file}:{(line or 0) + 1}"
    return Failure(sentence, type(exc).__name__, locations=(place,), traceback=said)


@contextlib.contextmanager
def _stopping_in(target: Callable[..., Any]) -> Iterator[None]:
    """Enter the debugger when `target` starts, which for an async one is after its call."""
    code = inspect.unwrap(target).__code__

    def watch(frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_code is code:
            sys.setprofile(None)
            internals.debug_from(frame)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def skip_of(report: pytest.TestReport | pytest.CollectReport, sentence: str) -> Failure:
    """A skip's place, and its reason, which is the user's text."""
    if not isinstance(report.longrepr, tuple):
        return Failure(sentence, "Skipped")
    file, line, reason = report.longrepr
    return Failure(sentence, "Skipped", locations=(f"{file}:{line}",), message=reason)


def _is_early_xfail(report: pytest.TestReport) -> bool:
    return report.when == "setup" and hasattr(report, "wasxfail")
