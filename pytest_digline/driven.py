"""Makes a pytest session do what its driver asked, and puts the result into a reply."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from digline.core.comparison import REFUSED
from digline.core.refusal import Failure, RefusedError, UsageError
from digline.core.words import listed
from digline.driver.channel import Request
from digline.store.location import find_store
from digline.store.suite_store import Store
from digline.wire import Facts, commands
from digline.wire.failures import Error, error, withholds
from digline.wire.sessions import SuiteFacts, suite_facts, suite_list
from pytest_digline.collection import Variant, is_chosen
from pytest_digline.facts import gather
from pytest_digline.failures import FailureCollector, SessionFailure
from pytest_digline.item import CaseItem
from pytest_digline.options import OPTIONS, Options
from pytest_digline.reporter import Reporter


class Driven:
    def __init__(self, request: Request, cwd: Path) -> None:
        self._request = request
        self._cwd = cwd
        self._arguments = request.arguments
        self._reporter: Reporter | None = None
        self._listed: list[SuiteFacts] = []
        self._missed = False
        self.collector = FailureCollector()

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        if self._request.for_agent:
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
            options = options._replace(quick=request.quick, promote=False)
        stash[OPTIONS] = options
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        if not self._request.for_agent:
            return
        items[:] = cases = [item for item in items if isinstance(item, CaseItem)]
        variants = list(dict.fromkeys(item.variant for item in cases))
        if self._request.listing:
            store = Store(find_store(session.config.rootpath))
            self._listed = [self._described(variant, store) for variant in variants]
        elif not session.testsfailed:
            try:
                self._select(variants)
            except RefusedError as exc:
                raise pytest.UsageError(exc.sentence) from exc

    def _described(self, variant: Variant, store: Store) -> SuiteFacts:
        baseline = store.suite(variant.suite.tenant, variant.name).baseline_path
        file = self._relative(variant.path)
        return suite_facts(variant.suite, variant.name, file, has_baseline=baseline.exists())

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._cwd)).as_posix()

    def _select(self, variants: list[Variant]) -> None:
        """A name that matches nothing is refused, since running less would look green."""
        request = self._request
        chosen = [v for v in variants if is_chosen(v.items[0], Options(suite=request.suite))]
        if not chosen:
            self._missed = True
            where = listed(request.arguments) or "the root"
            others = f"; it has {listed((v.name for v in variants), 20)}" if variants else ""
            others += ". list_suites gives each suite's name and file"
            named = f" {request.suite}" if request.suite else ""
            raise UsageError(f"pytest finds no suite{named} in {where}{others}")
        known = {id for variant in chosen for id in variant.suite.planned}
        if unknown := [id for id in request.cases or () if id not in known]:
            raise UsageError(f"{listed(v.name for v in chosen)} has no case {listed(unknown)}")
        self._arguments = tuple(dict.fromkeys(f"./{self._relative(v.path)}" for v in chosen))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._reporter = session.config.pluginmanager.get_plugin(Reporter.NAME)

    def reply(self, status: int) -> Facts:
        failures = list(self.collector.failures)
        if self._missed or self._request.listing:  # these may be why a suite is not there
            failures += [
                SessionFailure(skip, 0, True, True) for skip in self.collector.skipped_files
            ]
        codes = [noted.exit_code for noted in failures]
        errors = [self._error(noted) for noted in failures]
        if self._request.listing:
            return suite_list(codes, errors, self._listed)
        results, orphans = (
            (self._reporter.results, self._reporter.orphans) if self._reporter else ([], [])
        )
        only_loads = "--collect-only" in self._request.arguments
        if not (
            only_loads or results or failures or any(orphan.finding.exit_code for orphan in orphans)
        ):
            codes, errors = [REFUSED], [error(Failure("pytest ran no suite"))]
        again = commands.rerun(self._cwd, self._arguments, loading=False)
        return gather(results, orphans, status, codes=codes, errors=errors, reproduce=again)

    def _error(self, noted: SessionFailure) -> Error:
        failure = noted.failure
        # A refusal of the request is told whole, and running without its limits would not show it.
        if not (noted.collecting or failure.traceback or withholds(failure)):
            return error(failure)
        again = commands.rerun(self._cwd, self._arguments, loading=noted.collecting)
        skipped = failure in self.collector.skipped_files
        return error(failure, again + " -rs" * skipped)
