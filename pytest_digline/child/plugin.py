"""Makes a pytest session do what its driver asked, and puts the result into a reply."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest
from msgspec.structs import replace

from digline.core.basics.refusal import Failure, RefusedError, UsageError
from digline.core.basics.words import listed
from digline.core.gate.suite import REFUSED
from digline.core.lifecycle.results import SessionFailure, SessionResult
from digline.driver.channel import Channel, ChildRequest, Said
from digline.system.console import printable
from digline.system.paths import relative
from digline.wire import Facts
from digline.wire.advice import commands
from digline.wire.failures import withholds
from digline.wire.sessions import SuiteFacts, session_facts, suite_facts, suite_list
from pytest_digline.child.failures import Caught, FailureCollector
from pytest_digline.child.trial import trial_item
from pytest_digline.collect.item import CaseItem, Variant
from pytest_digline.options import OPTIONS, Options, admit_suites
from pytest_digline.reporting.reporter import Reporter

if TYPE_CHECKING:
    from pytest_digline.child.ablation import Ablation


class DrivenSession:
    """The plugin that applies a `ChildRequest`, and gathers the reply."""

    def __init__(self, request: ChildRequest, cwd: Path, channel: Channel) -> None:
        self._channel = channel
        self._request = request
        self._cwd = cwd
        self._arguments = request.arguments
        self._result = SessionResult()
        self._listed: list[SuiteFacts] = []
        self._missed = False
        self.ablation: Ablation | None = None
        self.collector = FailureCollector()

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        admit_suites(config)
        if self._request.runs_only_suites:
            # One process keeps the cap on calls exact, and a debugger would lift the time-outs.
            vars(config.option).update(numprocesses=0, looponfail=False, usepdb=False, trace=False)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None]:
        request, stash = self._request, session.config.stash
        options = stash.get(OPTIONS, Options())._replace(
            suite=request.suite,
            cases=request.cases,
            max_calls=request.max_calls,
        )
        if request.for_agent:
            options = options._replace(quick=request.quick, resume=request.resume, promote=False)
        stash[OPTIONS] = options
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        if not self._request.runs_only_suites:
            return
        items[:] = cases = [item for item in items if isinstance(item, CaseItem)]
        variants = list(dict.fromkeys(item.variant for item in cases))
        if self._request.listing:
            self._listed = [self._described(variant) for variant in variants]
        elif not session.testsfailed:
            try:
                chosen = self._select(variants)
                if self._request.ablation:
                    self._plan_ablation(session.config, chosen[0])
                    items.clear()
            except RefusedError as exc:
                raise pytest.UsageError(exc.sentence) from exc
            if trial := self._request.trial:
                items[:] = [trial_item(chosen[0], trial.check)]

    def _plan_ablation(self, config: pytest.Config, variant: Variant) -> None:
        from pytest_digline.child.ablation import Ablation

        assert self._request.ablation
        self.ablation = Ablation(config, variant, self._request.ablation)
        if self.ablation.progress.total > 1:
            self._say(Said("plan", self.ablation.plan))

    def _say(self, said: Said) -> None:
        if not self._request.for_agent:
            self._channel.send(replace(said, text=printable(said.text)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        if self.ablation is None:
            return None
        self.collector.pytest_runtestloop()
        self.ablation.run()
        return True

    def _described(self, variant: Variant) -> SuiteFacts:
        baseline = variant.suite_store.baseline_path
        file = self._relative(variant.path)
        return suite_facts(variant.suite, variant.name, file, has_baseline=baseline.exists())

    def _relative(self, path: Path) -> str:
        return relative(path, self._cwd)

    def _select(self, variants: list[Variant]) -> list[Variant]:
        """A name that matches nothing is refused, since running less would look green."""
        request = self._request
        chosen = [v for v in variants if v.answers_to(request.suite)]
        if not chosen:
            self._missed = True
            where = listed(request.arguments) or "the root"
            others = f"; it has {listed((v.name for v in variants), 20)}" if variants else ""
            others += ". list_suites gives each suite's name and file"
            named = f" {request.suite}" if request.suite else ""
            raise UsageError(f"pytest finds no suite{named} in {where}{others}")
        if request.for_agent and not (request.suite or request.arguments):
            _check_is_one(chosen)
        known = {id for variant in chosen for id in variant.suite.planned}
        if unknown := [id for id in request.cases or () if id not in known]:
            raise UsageError(f"{listed(v.name for v in chosen)} has no case {listed(unknown)}")
        self._arguments = tuple(dict.fromkeys(f"./{self._relative(v.path)}" for v in chosen))
        return chosen

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if reporter := session.config.pluginmanager.get_plugin(Reporter.NAME):
            self._result = reporter.result

    def reply(self, status: int) -> Facts:
        caught = list(self.collector.failures)
        if self._missed or self._request.listing:  # these may be why a suite is not there
            caught += [Caught(skip, 0, True, True) for skip in self.collector.skipped_files]
        failures = tuple(SessionFailure(self._reproducible(c), c.exit_code) for c in caught)
        if self.ablation:
            facts, lines = self.ablation.reply(failures[0].failure if failures else None)
            self._say(Said("result", "\n".join(lines)))
            return facts
        if self._request.listing:
            return suite_list(SessionResult(failures=failures), self._listed)
        session = replace(self._result, failures=failures)
        only_loads = "--collect-only" in self._request.arguments
        if not (
            only_loads or self._request.trial or session.suites or failures or session.exit_code
        ):
            failures = (SessionFailure(Failure("pytest ran no suite"), REFUSED),)
        again = commands.rerun(self._cwd, self._arguments, loading=False)
        return session_facts(
            replace(session, failures=failures, pytest_status=status, reproduce=again)
        )

    def _reproducible(self, caught: Caught) -> Failure:
        failure = caught.failure
        # A refusal of the request is told whole, and running without its limits would not show it.
        if failure.reproduce or not (caught.collecting or failure.traceback or withholds(failure)):
            return failure
        again = commands.rerun(self._cwd, self._arguments, loading=caught.collecting)
        skipped = failure in self.collector.skipped_files
        return replace(failure, reproduce=f"{again} -rs" if skipped else again)


def _check_is_one(variants: list[Variant]) -> None:
    """An agent that names no suite pays for one at most."""
    if len({id(variant.suite) for variant in variants}) > 1:
        names = listed((variant.name for variant in variants), 20)
        raise UsageError(f"there are several suites, so give one as `suite`: {names}")
