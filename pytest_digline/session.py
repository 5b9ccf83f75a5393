"""The plugin in the process that collects and calls suites: the only one, or an xdist worker."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path

import pytest

from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.documents import Code
from digline.runs.opening import Selection, check_caps, open_runs, planned_calls
from digline.runs.resuming import starting_code
from digline.runs.reviewing import base_of
from digline.runs.suite_run import Advice, SuiteRun
from digline.store.provenance import file_digests, loaded_files
from digline.store.suite_locator import SuiteLocator, check_name_is_free
from digline.store.suite_store import Store
from digline.suites.required_fields import refuse_lacking_cases
from digline.suites.warnings import promotion_warnings, suite_warnings, variant_warnings
from digline.system.disk import write_whole
from digline.system.paths import relative
from pytest_digline.calling import fixtures
from pytest_digline.calling.caller import Caller
from pytest_digline.calling.schedule import Schedule
from pytest_digline.collect import collection
from pytest_digline.collect.collection import Collection
from pytest_digline.collect.item import CaseItem, Variant
from pytest_digline.collect.skip_marks import skipped_by_marks
from pytest_digline.messages import Opened, Outbox
from pytest_digline.options import MAIL, OPTIONS, from_controller
from pytest_digline.reporting.reporter import Reporter


class SuiteSession:
    """Turns the selected items into runs, and gives each suite a `Caller`."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self._sent = from_controller(config)
        self._receiver = Outbox() if self._sent else Reporter(config)
        self.locator = SuiteLocator(config.rootpath, self._copies())
        self.collection = Collection(config, self.locator)
        self._schedule = Schedule(config)
        self._item: pytest.Item | None = None
        self._callers: dict[Variant, Caller] = {}
        self._modules: dict[Path, set[str]] = {}
        self._module_count = 0

    def _copies(self) -> dict[Path, Store] | None:
        """A worker that shares no files with its controller was sent a copy of each store."""
        if self._sent is None or self._sent["stores"] is None:
            return None
        copies = {}
        for project, files in self._sent["stores"]:
            copy = tempfile.TemporaryDirectory(prefix="digline-")
            self.config.add_cleanup(copy.cleanup)
            for name, data in files.items():
                write_whole(Path(copy.name, name), [data], private=True)
            home = Path(os.path.normpath(self.config.rootpath / project))
            copies[home] = Store(Path(copy.name), home)
        return copies

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self.collection.note(collector, report)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        collection.expand_variants(items)
        yield
        if _will_run(session):
            try:
                self._prepare(items)
            except RefusedError as exc:
                raise pytest.UsageError(exc.failure.headline) from exc

    def _prepare(self, items: list[pytest.Item]) -> None:
        options = self.config.stash[OPTIONS]
        if options.ci:
            self.collection.note_hidden(items)
        selected = collection.selected_cases(items, options)
        if selected and self._sent and self._sent["dist"] == "each":
            raise UsageError("--dist each would call every case once a worker: use --dist load")
        selections = [self._selection(variant, ids) for variant, ids in selected.items()]
        opened = open_runs(selections, options.request())
        runs = {variant: run for variant, run in zip(selected, opened, strict=True) if run}
        check_caps([(v.suite, run) for v, run in runs.items()], options.max_calls, options.max_usd)
        for variant, run in runs.items():
            refuse_lacking_cases(variant.suite, run.cases_to_call())
            if options.promote:
                from digline.runs.promoting import check_not_skipped

                skipped = skipped_by_marks(items, variant)
                check_not_skipped(run.suite_store.suite, run.cases_to_call(), skipped)
            _check_environment(variant, run)
            if options.base and not (self._sent and self._sent["stores"]):
                base_of(run.suite_store, options.base)
            send = partial(self._receiver.receive, variant.node_id)
            self._callers[variant] = Caller(self.config, self._schedule, variant, run, send)
        kept_ids = {v: selected[v] - run.left_out() for v, run in runs.items()}
        kept, dropped = [], []
        for item in items:
            if isinstance(item, CaseItem):
                if item.variant not in runs or item.case_id not in kept_ids[item.variant]:
                    dropped.append(item)
                    continue
                item.caller = self._callers[item.variant]
            kept.append(item)
        if dropped:
            self.config.hook.pytest_deselected(items=dropped)
            items[:] = kept
        if together := {
            v for v, caller in self._callers.items() if caller.settings.concurrency > 1
        }:
            collection.gather(items, together)

    def _selection(self, variant: Variant, case_ids: set[str]) -> Selection:
        check_name_is_free(variant.suite_store, variant.path, self.collection.whole_files)
        return Selection(
            suite=variant.suite,
            suite_store=variant.suite_store,
            source=_source(variant),
            function=variant.function,
            variant=variant.label,
            case_ids=case_ids,
            variants=variant.labels,
        )

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not _will_run(session):
            return (yield)
        self._start(session)
        try:
            return (yield)
        except KeyboardInterrupt as exc:
            if not isinstance(exc, session.Interrupted):
                self._abandon()
            raise
        finally:
            self._close()
            if isinstance(self._receiver, Reporter):
                self._receiver.finish(session)
            elif parcel := self._receiver.pack():
                self.config.workeroutput[MAIL] = parcel  # type: ignore[attr-defined]

    def _start(self, session: pytest.Session) -> None:
        receiver = self._receiver
        receiver.receive("", self.collection.collected())
        for variant, caller in self._callers.items():
            variant.hooks = session.gethookproxy(variant.path)
            run, calls = caller.suite_run, caller.planned_calls
            if isinstance(receiver, Reporter):
                receiver.start(variant.node_id, run, calls, session)
            else:
                project = self.locator.relative(run.suite_store.store.project)
                receiver.receive(variant.node_id, Opened(run.opening, calls, project))
            for warning in _warnings(variant, run):
                caller.send(Advice(f"warning: {warning}"))
        self._record_code(starting=True)
        if self._callers and self._schedule.has_alarm:
            self._schedule.alarm.start()

    def _record_code(self, *, starting: bool) -> None:
        """Tell each run which modules have been loaded since it was last told."""
        self._module_count = len(sys.modules)
        loaded: dict[Path, dict[str, str]] = {}
        for variant, caller in self._callers.items():
            run, project = caller.suite_run, variant.suite_store.store.project
            if project not in loaded:
                files = loaded_files(project, self._modules.setdefault(project, set()))
                loaded[project] = file_digests(project, files)
            if starting and run.writes:
                first = starting_code(variant.suite, project, run.opening.header)
                caller.send(Code(loaded[project] | first.files, first.definitions))
            elif loaded[project]:
                caller.send(Code(loaded[project]))

    def _abandon(self) -> None:
        for caller in self._callers.values():
            caller.abandon()

    def _close(self) -> None:
        try:
            for caller in self._callers.values():
                caller.release()
                caller.advise()
        except KeyboardInterrupt:
            self._abandon()
        finally:
            self._schedule.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        self._item, self._schedule.next_item = item, nextitem

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        item = self._item
        telling = report.when == "call" or (report.when == "setup" and report.outcome != "passed")
        if telling and isinstance(item, CaseItem) and item.caller and report.nodeid == item.nodeid:
            item.caller.reported(item, report)
            if len(sys.modules) != self._module_count:
                self._record_code(starting=False)
        if isinstance(self._receiver, Outbox) and (parcel := self._receiver.pack()):
            setattr(report, MAIL, parcel)
        yield
        if self._sent:  # a worker keeps its reports too
            vars(report).pop(MAIL, None)

    def pytest_exception_interact(
        self, node: object, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        if call.when == "setup" and call.excinfo and isinstance(node, CaseItem) and node.caller:
            node.caller.setup_failed(node, call.excinfo.value, report.longreprtext)

    def pytest_enter_pdb(self) -> None:
        self._schedule.alarm.disarm()


def _source(variant: Variant) -> str:
    """The suite's file, as its store knows it."""
    return relative(variant.path, variant.suite_store.store.project)


def _check_environment(variant: Variant, run: SuiteRun) -> None:
    """Refuse a `${NAME}` that is not set, unless a fixture may yet set it."""
    target = variant.suite.target
    calls = target and planned_calls(variant.suite, run)[0]
    if target and calls and not fixtures.may_set_environment(variant.items[0]):
        try:
            target.require_environment()
        except RefusedError as exc:
            raise UsageError(variant.node_id, cause=exc) from None


def _warnings(variant: Variant, run: SuiteRun) -> Iterator[str]:
    yield from suite_warnings(variant.suite)
    if run.opening.promote:
        yield from promotion_warnings(variant.suite)
    first = variant.items[0]
    parameters = {name: value for name, value in first.callspec.params.items() if name != "case"}
    yield from variant_warnings(parameters, variant.label or "")
    published = run.suite_store.baseline_path.with_suffix(".json")
    if run.baseline.run is None and published.is_file():
        yield (
            f"{published.name} is a baseline of the published digline, which this one does not "
            "read: promote a version that you approve, and delete that file"
        )


def _will_run(session: pytest.Session) -> bool:
    option = session.config.getoption
    is_worker = hasattr(session.config, "workerinput")  # one goes on after a collection error
    goes_on = is_worker or option("continue_on_collection_errors", False)
    listing = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
    return (goes_on or not session.testsfailed) and not any(option(name, False) for name in listing)
