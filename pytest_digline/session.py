"""The plugin in the process that collects and calls suites: the only one, or an xdist worker."""

from __future__ import annotations

import itertools
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path

import pytest

from digline.core.documents import Code
from digline.core.refusal import RefusedError, UsageError
from digline.core.words import counted, listed
from digline.engine import alarm
from digline.engine.budget import UNPRICED, Budget
from digline.engine.loops import Loops
from digline.store.location import find_store
from digline.store.provenance import file_digests, loaded_files
from digline.store.suite_store import Store
from digline.system.disk import write_whole
from pytest_digline import collection, fixtures, sources, workers
from pytest_digline.caller import Caller
from pytest_digline.collection import Collection, Variant
from pytest_digline.item import CaseItem
from pytest_digline.messages import Opened, Outbox, Send
from pytest_digline.options import MAIL, OPTIONS, Options, from_controller
from pytest_digline.reporter import Reporter


class SuiteSession:
    """`bounded` means that cases are called only a little ahead of their items."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self._sent = from_controller(config)
        self._outbox = Outbox() if self._sent else None
        self._reporter = None if self._sent else Reporter(config)
        self.send: Send = self._reporter.receive if self._reporter else self._outbox.send  # type: ignore[union-attr]
        self._store, self._project = self._locate()
        self.collection = Collection(config, self._project)
        self.bounded = bool(
            self._sent or config.getoption("maxfail", 0) or config.getoption("stepwise", False)
        )
        self.alarm = alarm.Alarm()
        self.watched = False
        self.loops = Loops()
        self.budget = Budget()
        self.next_item: pytest.Item | None = None
        self._item: pytest.Item | None = None
        self._places: dict[pytest.Item, int] = {}
        self._callers: list[tuple[Caller, Opened]] = []
        self._modules: set[str] = set()
        self._module_count = 0

    @property
    def options(self) -> Options:
        return self.config.stash[OPTIONS]

    def _locate(self) -> tuple[Store, Path]:
        if self._sent is None or isinstance(self._sent["store"], str):
            store = Store(
                Path(self._sent["store"]) if self._sent else find_store(self.config.rootpath)
            )
            return store, store.project
        copy = tempfile.TemporaryDirectory(prefix="digline-")
        self.config.add_cleanup(copy.cleanup)
        for name, data in self._sent["store"].items():
            write_whole(Path(copy.name, name), [data], private=True)
        root = self.config.rootpath
        return Store(Path(copy.name)), [root, *root.parents][
            min(self._sent["climb"], len(root.parents))
        ]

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
        options = self.options
        selected: dict[Variant, set[str]] = {}
        for item in items:
            if isinstance(item, CaseItem):
                chosen = collection.is_chosen(item, options)
                if chosen or options.shard:  # an empty shard is still needed to merge
                    selected.setdefault(item.variant, set()).update([item.case_id] * chosen)
        if selected and self._sent and self._sent["dist"] == "each":
            raise UsageError("--dist each would call every case once a worker: use --dist load")
        callers: dict[Variant, Caller] = {}
        workers_count = getattr(self.config, "workerinput", {}).get("workercount", 1)
        self.budget = Budget(
            options.max_usd and options.max_usd / workers_count,
            options.max_calls and options.max_calls // workers_count,
        )
        suite_stores = {each: self._store.suite(each.suite.tenant, each.name) for each in selected}
        for variant in sources.to_resume(suite_stores, options) if options.resume else selected:
            ids, suite_store = selected[variant], suite_stores[variant]
            path = self.collection.relative(variant.path)
            source = sources.open_source(variant, ids, suite_store, options, self._project, path)
            # A key names one suite's run, and so selects that suite.
            key = options.run or options.rejudge
            if source.stored or not key:
                callers[variant] = Caller(self, variant, source)
            elif key == "latest":
                raise UsageError(f"suite {variant.name} has no run on this machine: run it first")
        self._callers = [(caller, caller.source.opened(v)) for v, caller in callers.items()]
        self._check(selected)
        kept, dropped = [], []
        for item in items:
            if isinstance(item, CaseItem):
                if item.variant not in callers or item.case_id not in selected[item.variant]:
                    dropped.append(item)
                    continue
                item.caller = callers[item.variant]
            kept.append(item)
        if dropped:
            self.config.hook.pytest_deselected(items=dropped)
            items[:] = kept
        if together := {variant for variant, caller in callers.items() if caller.concurrency > 1}:
            collection.gather(items, together)

    def _check(self, selected: dict[Variant, set[str]]) -> None:
        """Refuse what cannot work, before anything is paid for."""
        options = self.options
        if (key := options.run or options.rejudge) and selected and not self._callers:
            names = listed(variant.name for variant in selected)
            raise UsageError(f"there is no run {key} of {names}: `digline list` shows the keys")
        if (options.promote or key) and not selected:
            raise UsageError("no suite was selected, so there is no run to use or to promote")
        if options.resume and not any(opened.resumed for _, opened in self._callers):
            raise UsageError("there is no unfinished run to resume")
        planned = sum(opened.calls + opened.judge_calls for _, opened in self._callers)
        if options.max_calls is not None and planned > options.max_calls:
            raise UsageError(
                f"the run would make {counted(planned, 'call')}, and max_calls is "
                f"{options.max_calls}: raise it, choose fewer cases, or make it quick"
            )
        for caller, opened in self._callers:
            target, first = caller.variant.suite.target, caller.variant.items[0]
            if target and opened.calls and not fixtures.may_set_environment(first):
                try:
                    target.require_environment()
                except RefusedError as exc:
                    raise UsageError(caller.variant.node_id, cause=exc) from None
        for caller, opened in self._callers if options.max_usd else ():
            suite = caller.variant.suite
            checks = (check for each in suite.planned.values() for _, check in each.checks)
            if (opened.calls and not suite.priced) or (
                opened.judge_calls and not all(c.priced for c in checks)
            ):
                raise UsageError(f"{UNPRICED}, as in suite {caller.variant.name}: set its pricing")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not _will_run(session):
            return (yield)
        self._open(session)
        try:
            return (yield)
        except KeyboardInterrupt as exc:
            if not isinstance(exc, session.Interrupted):
                self._abandon()
            raise
        finally:
            self._close()
            if self._reporter:
                self._reporter.conclude(session)
            elif self._outbox and (parcel := self._outbox.pack()):
                self.config.workeroutput[MAIL] = parcel  # type: ignore[attr-defined]

    def _open(self, session: pytest.Session) -> None:
        self.send("", self.collection.collected())
        try:
            for caller, opened in self._callers:
                caller.variant.hooks = session.gethookproxy(caller.variant.path)
                caller.send(opened)
        except RefusedError as exc:
            raise pytest.UsageError(exc.failure.headline) from exc
        self._record_code({caller.source.header.source or "" for caller, _ in self._callers})
        if self._reporter:
            self._reporter.expect(session)
        if self._callers and alarm.available():
            self.watched = True
            self.alarm.start()

    def _record_code(self, files: set[str]) -> None:
        self._module_count = len(sys.modules)
        if self._callers and (files := files | set(loaded_files(self._project, self._modules))):
            code = Code(file_digests(self._project, files))
            for caller, _ in self._callers:
                caller.send(code)

    def _abandon(self) -> None:
        for caller, _ in self._callers:
            caller.abandon()

    def _close(self) -> None:
        try:
            for caller, _ in self._callers:
                caller.release()
                caller.advise()
        except KeyboardInterrupt:
            self._abandon()
        finally:
            self.alarm.close()
            self.config.add_cleanup(self.loops.close)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        self._item, self.next_item = item, nextitem

    def following(self, item: CaseItem, most: int | None) -> list[CaseItem]:
        """The cases of the same suite that are sure to run straight after `item`."""
        items = item.session.items
        if self._sent:
            later = iter(workers.queued_items(item.session))
        else:
            self._places = self._places or {each: place for place, each in enumerate(items)}
            later = (items[place] for place in range(self._places[item] + 1, len(items)))
        same = itertools.takewhile(lambda each: getattr(each, "caller", None) is item.caller, later)
        return list(itertools.islice(same, most))  # type: ignore[arg-type]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        item = self._item
        telling = report.when == "call" or (report.when == "setup" and not report.passed)
        if telling and isinstance(item, CaseItem) and item.caller and report.nodeid == item.nodeid:
            item.caller.reported(item, report)
            if len(sys.modules) != self._module_count:
                self._record_code(set())
        if self._outbox and (parcel := self._outbox.pack()):
            setattr(report, MAIL, parcel)
        yield
        if self._outbox:  # a worker keeps its reports too
            vars(report).pop(MAIL, None)

    def pytest_enter_pdb(self) -> None:
        self.alarm.disarm()


def _will_run(session: pytest.Session) -> bool:
    option = session.config.getoption
    # An xdist worker goes on after a collection error.
    goes_on = option("continue_on_collection_errors", False) or hasattr(
        session.config, "workerinput"
    )
    listing = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
    return (goes_on or not session.testsfailed) and not any(option(name, False) for name in listing)
