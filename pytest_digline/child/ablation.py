"""Runs blame or coverage in the place of a suite's cases, with the suite's own fixtures."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import pytest

from digline.ablation.blame import BlameJob
from digline.ablation.coverage import CoverageJob
from digline.core.basics.refusal import Failure, describe
from digline.core.records.case import Case
from digline.driver.channel import AblationRequest, Progress
from digline.engine.case_state import Job
from digline.engine.execution.steps import Raised
from digline.engine.inline import GetLoop, Inline
from digline.engine.pool import Pool
from digline.engine.sampler import Sampler
from digline.llm.gateway.dispatcher import Dispatcher
from digline.report.terminal import ablation as text
from digline.targets.service import stop_services
from digline.transport.watching import REPLAYING, setting
from digline.wire import Facts
from digline.wire.ablation import blame_facts, coverage_facts
from digline.wire.advice import commands
from pytest_digline.calling import fixtures
from pytest_digline.calling.call_settings import call_settings
from pytest_digline.calling.gateway import new_dispatcher
from pytest_digline.calling.schedule import Schedule
from pytest_digline.calling.setup_failures import setup_failure
from pytest_digline.collect.item import CaseItem, Variant
from pytest_digline.options import GATEWAY_FIXTURE


class Ablation:
    """Blame or coverage of one suite, from its plan to its reply."""

    def __init__(self, config: pytest.Config, variant: Variant, request: AblationRequest) -> None:
        self._config, self._variant, self._request = config, variant, request
        self._schedule = Schedule(config)
        suite, suite_store, budget = variant.suite, variant.suite_store, self._schedule.budget
        self._job: BlameJob | CoverageJob
        if request.command == "blame":
            self._job = BlameJob(suite, suite_store, request.run, budget)
        else:
            self._job = CoverageJob(suite, suite_store, budget)

    @property
    def plan(self) -> str:
        say = text.blame_plan if isinstance(self._job, BlameJob) else text.coverage_plan
        return say(self._job.plan)

    @property
    def progress(self) -> Progress:
        """The plan is an estimate, so the total grows when the search outruns it."""
        paid, replayed, _ = self._job.prober.spending
        return Progress(paid + replayed, max(self._job.plan.calls, paid + replayed + 1), "calls")

    def run(self) -> None:
        with contextlib.ExitStack() as exits:
            exits.callback(self._schedule.close)
            if self._schedule.has_alarm:
                self._schedule.alarm.start()
            caller = _ItemCaller(self._config, self._variant, self._schedule, exits)
            exits.callback(stop_services)
            self._job.prober.run(self._job.search(), caller)

    def reply(self, failure: Failure | None) -> tuple[Facts, list[str]]:
        """What a program is told, and what a person is. pytest may have met a `failure`."""
        self._job.prober.stopped = failure or self._job.prober.stopped
        suite_store = self._variant.suite_store
        if isinstance(self._job, BlameJob):
            blame = self._job.report()
            again = commands.about(suite_store, "blame", f"--run={blame.key}")
            return blame_facts(blame, again), text.blame_lines(blame)
        coverage = self._job.report()
        again = commands.about(suite_store, "coverage")
        return coverage_facts(coverage, again), text.coverage_lines(coverage)


class _ItemCaller:
    """Draws a search's samples inside the suite's items, which pytest runs again and again.

    Where each case has fixtures of its own, an item is run for each sample. Otherwise one item is
    run for all the samples that are wanted at once.
    """

    def __init__(
        self,
        config: pytest.Config,
        variant: Variant,
        schedule: Schedule,
        exits: contextlib.ExitStack,
    ) -> None:
        self._suite, self._schedule, self._exits = variant.suite, schedule, exits
        self._dispatcher: Dispatcher | None = None
        self._settings = call_settings(config, variant)
        self._items = {item.case_id: item for item in variant.items}
        parent = variant.items[0].parent
        assert parent
        # While an item seems to follow, pytest keeps the wider fixtures.
        self._following = pytest.Function.from_parent(parent, name="digline", callobj=lambda: None)
        self._parent = parent
        self._first: CaseItem | None = None
        self._target: Callable[[Case], Any] | None = None
        self._sampler: Sampler | None = None
        self._jobs: Sequence[Job] = ()
        self._checked = False
        self.finalizers: list[Callable[[], object]] = []

    def run_jobs(self, sampler: Sampler, jobs: Sequence[Job]) -> None:
        self._sampler = sampler
        for batch in [[job] for job in jobs] if self._settings.per_case else [jobs]:
            self._jobs = batch
            item = self._items.get(self._jobs[0].work.planned.case.id)
            if item is None:
                sampler.stopped = Failure("pytest did not select every case that the search needs")
            if item is None or sampler.stopped:
                return
            if not self._settings.per_case:
                item = self._first = self._first or item
            item.caller = self
            item.ihook.pytest_runtest_protocol(item=item, nextitem=self._following)

    def call_target(self, case: Case) -> Any:
        assert self._target
        return self._target(case)

    # What follows is what an item asks of its caller.

    @property
    def shares_fixtures(self) -> bool:
        return self._settings.shares_fixtures

    def needs_fixtures(self, case_id: str) -> bool:
        return True

    def was_set_up(self, item: CaseItem) -> None:
        while self.finalizers:  # shared fixtures then last as long as the wider ones
            self._parent.addfinalizer(self.finalizers.pop(0))

    def setup_failed(self, item: CaseItem, exc: BaseException, said: str = "") -> None:
        assert self._sampler
        self._sampler.stopped = setup_failure(item, exc, said)

    def run(self, item: CaseItem) -> None:
        sampler, settings = self._sampler, self._settings
        assert sampler
        try:
            if not (self._target and self.shares_fixtures):
                self._target = self._target_of(item)
            self._draw(sampler, fixtures.owning_loop(item, settings.loop_scope))
        except Exception as exc:  # what user code raises has become a value by now
            sampler.stopped = describe(exc)

    def _target_of(self, item: CaseItem) -> Callable[[Case], Any]:
        function, names = item.obj, self._settings.parameters
        arguments = {name: item.funcargs[name] for name in names if name != "case"}
        if not self._dispatcher and (self._suite.gateway or GATEWAY_FIXTURE in item.fixturenames):
            self._dispatcher = new_dispatcher(item.config, item.variant)
            self._exits.enter_context(self._dispatcher.serving())

        def target(case: Case) -> Any:
            return function(**arguments, case=case)

        return self._dispatcher.wrap(target) if self._dispatcher else target

    def _draw(self, sampler: Sampler, loop: Any) -> None:
        schedule, settings = self._schedule, self._settings
        inline = Inline(sampler, schedule.alarm, settings.timeout)

        def get_loop() -> Any:
            return loop or schedule.loops.inline()

        self._preflight(sampler, inline, get_loop)
        if schedule.has_alarm and (settings.concurrency == 1 or settings.per_case):
            for job in self._jobs:
                inline.run_one(job, get_loop)
            return
        driven = (loop, schedule.alarm) if loop else None
        overlaps = self._dispatcher.may_overlap if self._dispatcher else lambda: True
        background = schedule.loops.background
        pool = Pool(sampler, settings.concurrency, settings.timeout, background, driven, overlaps)
        try:
            pool.submit(self._jobs)
            for job in self._jobs:
                pool.wait(job.work)
        except KeyboardInterrupt:
            pool.abandon()
            raise
        pool.drain()

    def _preflight(self, sampler: Sampler, inline: Inline, get_loop: GetLoop) -> None:
        checked, self._checked = self._checked, True
        for preflight in () if checked else self._suite.preflights(calls_target=True):
            with setting(REPLAYING, True):
                returned = inline.call(preflight, get_loop)
            if isinstance(returned, Raised):
                sampler.stopped = sampler.failure(None, returned.exception, "preflight")
                return

    def reported(self, item: CaseItem, report: pytest.TestReport) -> None:
        """A search reports nothing through pytest."""

    def was_torn_down(self) -> None:
        """Nothing outlives an item but shared fixtures, which their parent tears down."""
