"""Calls one suite's cases as their items run, or ahead of them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pytest
from msgspec.structs import replace

from digline.core.basics.refusal import Failure, describe
from digline.core.basics.words import listed
from digline.core.gate.case import CaseComparison
from digline.core.lifecycle.modes import Mode
from digline.core.records.documents import Verdict
from digline.engine.case_state import CaseState
from digline.engine.confirmation import ENOUGH_CONFIRMED
from digline.engine.execution.steps import Raised
from digline.engine.redraws import Redraws, allowance_for
from digline.engine.sampler import Sampler
from digline.runs.opening import planned_calls
from digline.runs.suite_run import Advice, Event, Masked, Stopped, SuiteRun
from digline.suites.suite import Suite
from digline.transport.watching import REPLAYING, setting
from pytest_digline.calling import capture
from pytest_digline.calling.call_settings import call_settings
from pytest_digline.calling.launcher import Launcher
from pytest_digline.calling.schedule import Schedule
from pytest_digline.calling.setup_failures import setup_failure, skip_of
from pytest_digline.collect.item import CaseItem, Variant
from pytest_digline.options import OPTIONS
from pytest_digline.reporting import outcome

_SLOW = 5.0


class Caller:
    """Gives each item of one suite its case's result, and tells the run what pytest made of it."""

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
        options = config.stash[OPTIONS]
        self.suite_run = suite_run
        self.send = send
        self.settings = settings = call_settings(config, variant)
        #: The calls to the target, and those to judges, before any confirmation.
        self.planned_calls = planned_calls(suite, suite_run)
        planned = sum(self.planned_calls)
        schedule.budget.reserve(0 if suite_run.replays else planned)
        self._sampler = _sampler_class(suite, suite_run)(
            suite,
            suite_run.gate,
            send,
            suite_run.samples,
            schedule.budget,
            confirm=suite_run.mode.calls_target,
            enough_confirmed=None
            if options.promote
            else max(ENOUGH_CONFIRMED // schedule.workers, 1),
            rejudge=suite_run.mode is Mode.REJUDGED,
            skips=(pytest.skip.Exception,),
            keep_exceptions=settings.debugging,
            recordings=suite_run,
            redraws=Redraws(allowance_for(planned // schedule.workers)),
        )
        self._launcher = Launcher(config, schedule, settings, self._sampler, suite_run)
        self._results: dict[str, CaseComparison] = {}
        self._setup_failures: dict[str, str] = {}
        self._checked = self._stop_told = False
        self.finalizers: list[Callable[[], object]] = []

    @property
    def shares_fixtures(self) -> bool:
        return self.settings.shares_fixtures

    def needs_fixtures(self, case_id: str) -> bool:
        if case_id in self._launcher.states:
            return True
        return not (self._sampler.stopped or self._result(case_id))

    def _result(self, case_id: str) -> CaseComparison | None:
        """What is known of a case so far, from its calls or from the stored run."""
        if case_id not in self._results:
            state = self._launcher.states.get(case_id)
            if state and state.comparison:
                self._results[case_id] = state.comparison
            elif self.suite_run.stored and (kept := self.suite_run.kept_result(case_id)):
                self._results[case_id] = self.suite_run.gate.compare_case(kept)
        return self._results.get(case_id)

    def was_set_up(self, item: CaseItem) -> None:
        if not self._launcher.in_batch and item.parent:
            self._launcher.begin_batch(item)
            # For a session that ends early. It runs before the wider fixtures are torn down.
            item.parent.addfinalizer(self.release)

    def was_torn_down(self) -> None:
        follows = getattr(self._schedule.next_item, "caller", None) is self
        if not (follows or self._launcher.is_renewing):
            self.release()

    def release(self) -> None:
        """End the batch of neighbouring items, and tear down the fixtures that they shared."""
        finalizers, self.finalizers = self.finalizers, []
        self._launcher.end_batch(finalizers)
        self._tell_stop()

    def advise(self) -> None:
        for unread in self.suite_run.recordings.unread():
            self.send(unread)
        if self._sampler.capped:
            self.send(Stopped(self._sampler.capped))
        if (dispatcher := self._launcher.dispatcher) and not self._sampler.stopped:
            from pytest_digline.calling.gateway import gateway_advice

            for line in gateway_advice(dispatcher, overlaps=self.settings.concurrency > 1):
                self.send(Advice(line))
        if (
            self._launcher.serial_seconds > _SLOW
            and self._launcher.begun > 1
            and self.settings.concurrency == 1
        ):
            way = "set concurrency=8, or pass --digline-concurrency=8, to overlap them"
            self.send(Advice(f"the calls were slow and ran one at a time: {way}"))

    def abandon(self) -> None:
        self._launcher.abandon()

    def setup_failed(self, item: CaseItem, exc: BaseException, said: str = "") -> None:
        """Store why a case has no answer."""
        if item.case_id in self._launcher.states or self._result(item.case_id):
            return
        failure = setup_failure(item, exc, said)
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
        state = self._launcher.states.get(item.case_id)
        if not (state and state.done) and self.needs_fixtures(item.case_id):
            try:
                state = self._call(item)
            except Exception as exc:  # what user code raises has become a value by now
                self._sampler.stopped = describe(exc)
        if state and state.output:
            capture.replay(self._config, state)
        self._tell_stop()
        outcome.report(item, self.suite_run, self._result(item.case_id), state)

    def _call(self, item: CaseItem) -> CaseState | None:
        self._launcher.open_gateway(item)
        if not self._checked:
            self._checked = True
            self._preflight(item)
            if self._sampler.stopped:
                return None
        if self.settings.concurrency > 1 and not self.settings.per_case:
            return self._launcher.call_ahead(item, self.needs_fixtures)
        return self._launcher.call_in_turn(item)

    def _preflight(self, item: CaseItem) -> None:
        if self.settings.concurrency > 1 and self.settings.per_case:
            way = "" if self._suite.shared_fixtures else ": widen its scope, or set shared_fixtures"
            names = listed(self.settings.per_case)
            self.send(
                Advice(f"warning: cases ran one at a time, as each sets up fixture {names}{way}")
            )
        for preflight in self._suite.preflights(calls_target=self.suite_run.mode.calls_target):
            with setting(REPLAYING, self.suite_run.replays):
                returned = self._launcher.call_now(item, preflight)
            if isinstance(returned, Raised):
                if isinstance(returned.exception, pytest.skip.Exception):
                    self._checked = False
                    raise returned.exception
                self._sampler.stopped = self._sampler.failure(None, returned.exception, "preflight")
                return

    def _tell_stop(self) -> None:
        if self._sampler.stopped and not self._stop_told:
            self._stop_told = True
            self.send(Stopped(self._sampler.stopped))

    def reported(self, item: CaseItem, report: pytest.TestReport) -> None:
        """Notice what pytest made of an item that differs from what digline found."""
        case_id = item.case_id
        state, compared = self._launcher.states.get(case_id), self._result(case_id)
        red = compared is not None and compared.red
        if report.when == "call":
            if state and self._launcher.is_pooled:
                report.duration = state.seconds
            if report.failed and compared and outcome.is_error(self.suite_run, compared, state):
                outcome.mark_error(self._config, report)
            if state and compared and not red:
                del self._launcher.states[case_id]
        green = report.passed or report.skipped
        if green and not self._config.stash[OPTIONS].promote and (red or _is_early_xfail(report)):
            self.send(Masked(case_id))
        elif report.skipped and not (compared or state or self._sampler.stopped):
            blank = self._suite.planned[case_id].blank
            if blank.state == "pending" and not _is_early_xfail(report):
                why = skip_of(report, "pytest skipped the case")
                self.send(replace(blank, state="skipped", reason=why.message, failure=why))


def _sampler_class(suite: Suite, suite_run: SuiteRun) -> Callable[..., Sampler]:
    if not suite.needs_references:
        return Sampler
    from digline.engine.reference_sampler import ReferenceSampler

    return partial(ReferenceSampler, references=suite_run)


def _is_early_xfail(report: pytest.TestReport) -> bool:
    return report.when == "setup" and hasattr(report, "wasxfail")
