"""Starts the calls of a suite's cases: in turn, or ahead of their items in a pool."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any

import pytest
from msgspec.structs import replace

from digline.core.basics.refusal import describe
from digline.core.records.case import Case
from digline.core.records.documents import Sample
from digline.engine.case_state import CaseState, Job
from digline.engine.inline import GetLoop, Inline
from digline.engine.sampler import Sampler
from digline.runs.suite_run import SuiteRun
from pytest_digline import internals
from pytest_digline.calling import capture, fixtures
from pytest_digline.calling.call_settings import FOREVER, CallSettings
from pytest_digline.calling.progress import Counter
from pytest_digline.calling.schedule import Schedule
from pytest_digline.collect.item import CaseItem
from pytest_digline.options import GATEWAY_FIXTURE

if TYPE_CHECKING:
    from digline.engine.pool import Pool
    from digline.llm.gateway.dispatcher import Dispatcher


@dataclass
class _Batch:
    """What lasts for one batch. `function` is that of its first item."""

    function: Any
    exits: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    pool: Pool | None = None
    fresh: fixtures.FreshFixtures | None = None
    called_ahead: bool = False
    served: bool = False


class Launcher:
    """Calls the cases of one suite, a batch at a time.

    A batch is a stretch of this suite's items with no other test between them. Shared fixtures
    and the pool last for one batch.
    """

    def __init__(
        self,
        config: pytest.Config,
        schedule: Schedule,
        settings: CallSettings,
        sampler: Sampler,
        suite_run: SuiteRun,
    ) -> None:
        self._config = config
        self._schedule = schedule
        self._settings = settings
        self._sampler = sampler
        self._suite_run = suite_run
        self._inline = Inline(sampler, schedule.alarm, settings.timeout)
        self._batch: _Batch | None = None
        #: The cases that have begun, by id, until their items let go of them.
        self.states: dict[str, CaseState] = {}
        self.begun = 0
        #: Set once a suite that has a gateway calls its target.
        self.dispatcher: Dispatcher | None = None
        #: The time that went into cases that ran one at a time.
        self.serial_seconds = 0.0

    @property
    def in_batch(self) -> bool:
        return self._batch is not None

    @property
    def is_pooled(self) -> bool:
        return self._batch is not None and self._batch.pool is not None

    @property
    def is_renewing(self) -> bool:
        """Whether fixtures are being torn down between two samples, and not after an item."""
        fresh = self._batch.fresh if self._batch else None
        return fresh is not None and fresh.renewing

    def begin_batch(self, item: CaseItem) -> None:
        self._batch = _Batch(item.obj)

    def end_batch(self, finalizers: Sequence[Callable[[], object]]) -> None:
        """No call may outlive the fixtures that it uses, which `finalizers` tear down."""
        batch, self._batch = self._batch, None
        with contextlib.ExitStack() as stack:
            for finalizer in finalizers:
                stack.callback(finalizer)
            if batch:
                stack.push(batch.exits)
            if services := sys.modules.get("digline.targets.service"):
                stack.callback(services.stop_services)
            if batch and batch.pool:
                stack.callback(batch.pool.drain)
        self.states = {id: state for id, state in self.states.items() if state.done}

    def abandon(self) -> None:
        if self._batch and self._batch.pool:
            self._batch.pool.abandon()

    def open_gateway(self, item: CaseItem) -> None:
        """Have the gateway serve this suite until the batch ends, if the suite uses it."""
        batch = self._batch_of(item)
        wanted = self._sampler.suite.gateway or GATEWAY_FIXTURE in item.fixturenames
        if wanted and self._suite_run.mode.calls_target and not batch.served:
            from pytest_digline.calling.gateway import new_dispatcher

            self.dispatcher = self.dispatcher or new_dispatcher(self._config, item.variant)
            batch.exits.enter_context(self.dispatcher.serving())
            batch.served = True

    def call_now(self, item: CaseItem, function: Callable[[], object]) -> object:
        """The value of a function that is no sample, such as a preflight, or `Raised`."""
        return self._inline.call(function, self._loops(item)[1])

    def _batch_of(self, item: CaseItem) -> _Batch:
        self._batch = self._batch or _Batch(item.obj)
        return self._batch

    def _loops(self, item: CaseItem) -> tuple[Any, GetLoop]:
        """The event loop of the item's fixtures, if any, and what gives a loop for its calls."""
        loop = fixtures.owning_loop(item, self._settings.loop_scope)
        return loop, lambda: loop or self._schedule.loops.inline()

    def call_in_turn(self, item: CaseItem) -> CaseState:
        """Draw the case's samples one after another, each on fixtures that no other has used."""
        fresh = None
        if self._settings.per_case and not self._sampler.suite.shared_fixtures:
            self._batch_of(item).fresh = fresh = fixtures.FreshFixtures(
                item, self._settings.parameters
            )
        state, jobs = self._begin(item.case_id, fresh.call if fresh else self._target(item))
        queue = deque(jobs)
        while queue:
            job = queue.popleft()
            ended = self._sampler.stopped or state.skipped
            raised = fresh.renew() if fresh and not ended else None
            if raised is None:
                queue += self._draw(item, job)
            elif isinstance(raised, pytest.skip.Exception):
                state.skipped = describe(raised, "a fixture skipped the case")
                queue += self._sampler.finish(job, None)
            else:
                failure = self._sampler.failure(state, raised, "a fixture")
                lost = Sample(item.case_id, job.number, failure=failure, called=False)
                queue += self._sampler.finish(job, replace(lost, confirming=job.confirming))
        self.serial_seconds += state.seconds
        return state

    def _draw(self, item: CaseItem, job: Job) -> list[Job]:
        get_loop = self._loops(item)[1]
        if not self._schedule.has_alarm and self._settings.timeout != FOREVER:
            return self._new_pool(item, 1).run_one(job)
        if self._settings.tracing:
            with _stopping_in(item.obj):
                return self._inline.run_one(job, get_loop)
        return self._inline.run_one(job, get_loop)

    def _target(self, item: CaseItem) -> Callable[[Case], Any]:
        # In a class, shared fixtures have set up the instance of the batch's first item.
        function = self._batch_of(item).function if self._settings.shares_fixtures else item.obj
        arguments = {
            name: item.funcargs[name] for name in self._settings.parameters if name != "case"
        }
        return lambda case: function(**arguments, case=case)

    def _begin(self, case_id: str, target: Callable[[Case], Any]) -> tuple[CaseState, list[Job]]:
        run = self._suite_run
        earlier = partial(run.kept_samples, case_id) if run.stored else None
        target = self.dispatcher.wrap(target) if self.dispatcher else target
        state, jobs = self._sampler.begin(case_id, target, earlier)
        self.states[case_id] = state
        self.begun += 1
        return state, jobs

    def _new_pool(self, item: CaseItem, size: int) -> Pool:
        from digline.engine.pool import Pool

        schedule, batch, loop = self._schedule, self._batch_of(item), self._loops(item)[0]
        if batch.pool is None:
            batch.exits.enter_context(capture.route_output(self._config))
        driven = (loop, schedule.alarm) if loop else None
        overlap = self.dispatcher.may_overlap if self.dispatcher else lambda: True
        batch.pool = Pool(
            self._sampler, size, self._settings.timeout, schedule.loops.background, driven, overlap
        )
        return batch.pool

    def call_ahead(self, item: CaseItem, needs_calls: Callable[[str], bool]) -> CaseState | None:
        """Queue this case and those that follow it, and wait for this one."""
        schedule, target = self._schedule, self._target(item)
        batch = self._batch_of(item)
        pool = batch.pool or self._new_pool(item, self._settings.concurrency)
        wanted = [item]
        if schedule.bounded or not batch.called_ahead:
            wanted += schedule.following(
                item, 2 * self._settings.concurrency if schedule.bounded else None
            )
        batch.called_ahead = True
        for each in wanted:
            # Marks of its own may skip an item, so it is called only when its turn has come.
            plain = each is item or each.own_markers == item.own_markers
            if plain and each.case_id not in self.states and needs_calls(each.case_id):
                pool.submit(self._begin(each.case_id, target)[1])
        state = self.states.get(item.case_id)
        if state and not state.done:
            counter = Counter(self._config)
            pool.wait(state, lambda: counter.show(f" {pool.finished} of {self.begun} done"))
            counter.clear()
        return state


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
