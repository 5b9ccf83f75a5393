"""Calls one suite's cases as their items run, or ahead of them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pytest
from msgspec.structs import replace

from digline.core.case import Case, own_copy
from digline.core.documents import CaseResult, Verdict
from digline.core.gate import UNJUDGED, WORSE, CaseComparison
from digline.core.refusal import Failure, describe
from digline.core.words import listed
from digline.engine.inline import Inline
from digline.engine.pool import Pool
from digline.engine.sampler import Sampler
from digline.engine.steps import Raised
from digline.engine.work import Job, Work
from pytest_digline import capture, fixtures, outcome
from pytest_digline.collection import Variant
from pytest_digline.item import CaseItem
from pytest_digline.messages import Masked, Message, Note, Stopped
from pytest_digline.progress import Counter
from pytest_digline.sources import Source

if TYPE_CHECKING:
    from pytest_digline.session import SuiteSession

_FOREVER = 1e9
_SLOW = 5.0


class Caller:
    """A batch is a stretch of this suite's items with no other test between them.

    Shared fixtures and the pool last for one batch.
    """

    def __init__(self, session: SuiteSession, variant: Variant, source: Source) -> None:
        self._session = session
        self._config = config = session.config
        self._suite = suite = variant.suite
        self._options = options = source.options
        self.variant = variant
        self.source = source
        debugging = bool(config.getoption("usepdb", False) or config.getoption("trace", False))
        self.concurrency = 1 if debugging else options.concurrency or suite.concurrency
        self._timeout = _FOREVER if debugging else suite.timeout
        self.send: Callable[[Message], None] = partial(session.send, variant.node_id)
        self._sampler = Sampler(
            suite,
            source.gate,
            self.send,
            source.samples,
            session.budget,
            confirm=not (options.promote or options.rejudge),
            rejudge=bool(options.rejudge),
            skips=(pytest.skip.Exception,),
            keep_exceptions=debugging,
        )
        self._inline = Inline(self._sampler, session.alarm, self._timeout)
        self._pool: Pool | None = None
        self._batch: contextlib.ExitStack | None = None
        self._first_function: Any = None
        self._works: dict[str, Work] = {}
        self._results: dict[str, CaseComparison] = {}
        self._begun = 0
        self._serial_seconds = 0.0
        self._called_ahead = False
        self._checked = self._stop_told = False
        self.finalizers: list[Callable[[], object]] = []

    @cached_property
    def _per_case(self) -> list[str]:
        """The fixtures that keep this suite's cases from overlapping."""
        first = self.variant.items[0]
        shared = self._suite.shared_fixtures
        return fixtures.needing_the_case(first) if shared else fixtures.per_item(first)

    @property
    def shares_fixtures(self) -> bool:
        return self._suite.shared_fixtures and not self._per_case

    def needs_fixtures(self, case_id: str) -> bool:
        if case_id in self._works:
            return True
        return not (case_id in self._results or self._sampler.stopped or self._finished(case_id))

    def _finished(self, case_id: str) -> CaseResult | None:
        return self.source.finished(case_id) if self.source.stored else None

    def was_set_up(self, item: CaseItem) -> None:
        if self._batch is None and item.parent:
            self._batch = contextlib.ExitStack()
            self._first_function = item.obj
            # For a session that ends early. It runs before the wider fixtures are torn down.
            item.parent.addfinalizer(self.release)

    def was_torn_down(self) -> None:
        if getattr(self._session.next_item, "caller", None) is not self:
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
        if self._serial_seconds > _SLOW and self._begun > 1 and self.concurrency == 1:
            way = "set concurrency=8, or pass --digline-concurrency=8, to overlap them"
            self.send(Note(f"the calls were slow and ran one at a time: {way}"))

    def abandon(self) -> None:
        if self._pool:
            self._pool.abandon()

    def setup_failed(self, item: CaseItem, exc: BaseException) -> None:
        if item.case_id not in self._works and item.case_id not in self._results:
            self._send_error(item.case_id, describe(exc, "a fixture failed"))

    def _send_error(self, case_id: str, failure: Failure) -> None:
        planned = self._suite.planned[case_id]
        verdicts = tuple(Verdict(rule.name, "error", errors=1) for rule, _ in planned.checks)
        self.send(replace(planned.blank, state="judged", verdicts=verdicts, failure=failure))

    def run(self, item: CaseItem) -> None:
        """Get the item's result, and raise what pytest should report. A rerun gets the same."""
        case_id = item.case_id
        work = self._works.get(case_id)
        if case_id not in self._results and not (work and work.done):
            if stored := self._finished(case_id):
                self._results[case_id] = self.source.gate.compare_case(stored)
            elif work or not self._sampler.stopped:
                try:
                    work = self._call(item)
                except Exception as exc:  # what user code raises has become a value by now
                    self._sampler.stopped = describe(exc)
        if work:
            if work.output:
                capture.replay(self._config, work)
            if work.comparison:
                self._results[case_id] = work.comparison
        self._tell_stop()
        outcome.report(self.variant, self.source, self._results.get(case_id), work)

    def _call(self, item: CaseItem) -> Work | None:
        loop = fixtures.owning_loop(item) if self._has_async_fixtures else None
        get_loop = (lambda: loop) if loop else self._session.loops.inline
        if not self._checked:
            self._checked = True
            self._preflight(get_loop)
            if self._sampler.stopped:
                return None
        arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
        overlap = self.concurrency > 1 and not self._per_case
        if overlap or (not self._session.watched and self._timeout != _FOREVER):
            return self._call_in_pool(item, arguments, loop, overlap)
        work, jobs = self._begin(item, item.case_id, arguments)
        self._inline.run(jobs, get_loop)
        self._serial_seconds += work.seconds
        return work

    @cached_property
    def _has_async_fixtures(self) -> bool:
        return bool(fixtures.made_async(self.variant.items[0]))

    def _preflight(self, get_loop: Any) -> None:
        if self.concurrency > 1 and self._per_case:
            way = "" if self._suite.shared_fixtures else ": widen its scope, or set shared_fixtures"
            names = listed(self._per_case)
            self.send(
                Note(f"warning: cases ran one at a time, as each sets up fixture {names}{way}")
            )
        for preflight in self._suite.preflights(calls_target=not self._options.rejudge):
            returned = self._inline.call(preflight, get_loop)
            if isinstance(returned, Raised):
                if isinstance(returned.exception, pytest.skip.Exception):
                    self._checked = False
                    raise returned.exception
                self._sampler.stopped = self._sampler.failure(None, returned.exception, "preflight")
                return

    def _begin(
        self, item: CaseItem, case_id: str, arguments: dict[str, Any]
    ) -> tuple[Work, list[Job]]:
        # In a class, shared fixtures have set up the instance of the batch's first item.
        function = self._first_function if self.shares_fixtures else item.obj
        target = partial(_call_on_a_copy, function, arguments, self._suite.planned[case_id].case)
        earlier = partial(self.source.earlier, case_id) if self.source.stored else None
        work, jobs = self._sampler.begin(case_id, target, earlier)
        self._works[case_id] = work
        self._begun += 1
        return work, jobs

    def _call_in_pool(
        self, item: CaseItem, arguments: dict[str, Any], loop: Any, overlap: bool
    ) -> Work | None:
        session = self._session
        if self._pool is None or not overlap:
            size = self.concurrency if overlap else 1
            driven = (loop, session.alarm) if loop else None
            self._pool = Pool(self._sampler, size, self._timeout, session.loops.background, driven)
            if self._batch and not self._called_ahead:
                self._batch.enter_context(capture.routed(self._config))
        pool = self._pool
        wanted = [item]
        if overlap and (session.bounded or not self._called_ahead):
            wanted += session.following(item, 2 * self.concurrency if session.bounded else None)
        self._called_ahead = True
        for each in wanted:
            # Marks of its own may skip an item, so it is called only when its turn has come.
            plain = each is item or each.own_markers == item.own_markers
            if plain and each.case_id not in self._works and self.needs_fixtures(each.case_id):
                pool.submit(self._begin(item, each.case_id, arguments)[1])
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
        work = self._works.get(case_id)
        compared = self._results.get(case_id) or (work.comparison if work else None)
        if compared is None and (stored := self._finished(case_id)):  # a mark skipped its item
            compared = self.source.gate.compare_case(stored)
        red = compared is not None and compared.outcome in WORSE | UNJUDGED - {"pending"}
        if report.when == "call":
            if work and self._pool:
                report.duration = work.seconds
            if report.failed and compared and compared.outcome in UNJUDGED:
                outcome.mark_error(report)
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


def _call_on_a_copy(function: Callable[..., Any], arguments: dict[str, Any], case: Case) -> Any:
    return function(**{**arguments, "case": own_copy(case)})


def skip_of(report: pytest.TestReport | pytest.CollectReport, sentence: str) -> Failure:
    """A skip's place, and its reason, which is the user's text."""
    if not isinstance(report.longrepr, tuple):
        return Failure(sentence, "Skipped")
    file, line, reason = report.longrepr
    return Failure(sentence, "Skipped", locations=(f"{file}:{line}",), message=reason)


def _is_early_xfail(report: pytest.TestReport) -> bool:
    return report.when == "setup" and hasattr(report, "wasxfail")
