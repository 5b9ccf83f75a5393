"""Reports a session's runs through pytest. Under xdist it lives on the controller."""

from __future__ import annotations

import sys
import threading
from pathlib import Path

import pytest
from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import counted
from digline.core.gate.suite import GOT_WORSE, Finding
from digline.core.lifecycle.results import Orphan, SessionResult, SuiteResult
from digline.report.terminal import summary
from digline.runs.opening import baseline_for
from digline.runs.reviewing import add_reviews
from digline.runs.suite_run import SuiteRun
from digline.store.location import stores_above, stores_below
from digline.store.orphans import SeenSuites, find_orphans
from digline.store.suite_locator import SuiteLocator
from digline.store.suite_store import Store
from digline.system import clock, console
from digline.system.console import printable
from digline.system.paths import relative
from digline.wire.advice.renewing import renewal_terms
from pytest_digline import internals, messages
from pytest_digline.collect.typed_selection import TypedSelection
from pytest_digline.messages import Collected, Message, Opened
from pytest_digline.options import OPTIONS, REPORTED
from pytest_digline.reporting import outcome, report_files

_UNCOLLECTED = "pytest did not collect its file: add that to testpaths, or type the paths to run"


def _plan_sentence(run: SuiteRun, to_target: int, to_judges: int) -> str:
    """A replaying suite's summary counts model calls, which are not the calls that it plans."""
    plans = f"{run.suite_store.suite} plans {counted(to_target, 'call')}"
    judges = f" and {counted(to_judges, 'judge call')}" if to_judges else ""
    if run.replays:
        return f"{plans} of its target{judges}; recorded model calls are free"
    return plans + judges


class Reporter:
    """Holds the session's runs by node id, and after `finish` its `result`."""

    NAME = "digline-reporter"

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._locator = SuiteLocator(config.rootpath)
        self._runs: dict[str, SuiteRun] = {}
        self._collected = Collected()
        self._lock = threading.Lock()
        #: All runs of a session share it, which is how --digline-resume knows them.
        self._started_at = clock.now()
        self._expected = 0
        self._interrupted = False
        self._unwritten: str | None = None
        self.result = SessionResult()
        config.pluginmanager.register(self, self.NAME)
        outcome.register_errors(config)
        console.tolerate(sys.__stdout__)

    def start(
        self, node_id: str, run: SuiteRun, calls: tuple[int, int], session: pytest.Session | None
    ) -> None:
        try:
            run.start(self._started_at)
        except RefusedError as exc:
            raise pytest.UsageError(exc.failure.headline) from exc
        self._runs[node_id] = run
        if session:  # count the suite-level result in pytest's percentages from the start
            self._expected += 1
            session.testscollected += 1
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and any(calls):
            terminal.write_line(f"digline: {_plan_sentence(run, *calls)}")
            if (
                run.promotes
                and not run.mode.keeps_results
                and (note := renewal_terms(run.gate.rules, run.baseline.run, run.samples))
            ):
                terminal.write_line(f"digline: {note}")

    def receive(self, node_id: str, message: Message) -> None:
        with self._lock:
            if not isinstance(message, (Collected, Opened)):
                self._runs[node_id].add(message)
            elif isinstance(message, Collected):
                self._collected = message
            elif node_id not in self._runs:  # every worker sends one
                header = message.opening.header
                store = self._locator.store_in(message.project)
                suite_store = store.suite(header.tenant, header.suite)
                promote = message.opening.promote
                read = baseline_for(header, suite_store.baseline(settling=promote), promote=promote)
                run = SuiteRun(suite_store, message.opening, read)
                self.start(node_id, run, message.calls, None)

    def unpack(self, parcel: str) -> None:
        """Take in a worker's messages. When they cannot be stored, the workers are stopped."""
        for node_id, message in messages.unpack(parcel):
            try:
                self.receive(node_id, message)
            except RefusedError as exc:
                if node_id not in self._runs:
                    raise pytest.UsageError(exc.failure.headline) from exc
                internals.stop_workers(self._config, exc.sentence)

    def finish(self, session: pytest.Session) -> None:
        """Finish every run, and report each suite as one more test."""
        options, ending = self._config.stash[OPTIONS], sys.exception()
        self._interrupted = not isinstance(ending, session.Failed | session.Interrupted | None)
        suites = tuple(
            run.finish(ci=options.ci, interrupted=self._interrupted) for run in self._runs.values()
        )
        self.result = SessionResult(suites, () if options.suite else self._orphans(ci=options.ci))
        if options.base:
            stores = dict.fromkeys(
                [self._locator.default, *(r.suite_store.store for r in self._runs.values())]
            )
            try:
                self.result = add_reviews(self.result, stores, options.base)
            except RefusedError as exc:
                raise pytest.UsageError(exc.failure.headline) from exc
        failing = [orphan for orphan in self.result.orphans if orphan.finding.exit_code]
        session.testscollected += len(suites) - self._expected + len(failing)
        for node_id, result in zip(self._runs, suites, strict=True):
            if not self._interrupted:
                already_red = ending is not None and session.testsfailed > 0
                self._report_suite(node_id, result, already_red=already_red)
            self._config.hook.pytest_digline_run_finished(
                config=self._config, run=result.run, comparison=result.comparison
            )
        for orphan in failing:
            file = Path(relative(orphan.project / orphan.file, self._config.rootpath))
            self._report(file.as_posix(), [orphan.finding])

    def _orphans(self, *, ci: bool) -> tuple[Orphan, ...]:
        locator, collected = self._locator, self._collected
        declared = {
            locator.store_in(each.project).suite(each.tenant, each.name): each
            for each in collected.declared
        }
        coverage = SeenSuites(
            ran={run.suite_store for run in self._runs.values()},
            asks_for=TypedSelection(self._config).has_file,
            unseen=_UNCOLLECTED,
            declared={suite: locator.absolute(each.file) for suite, each in declared.items()},
            hidden={suite: each.hidden for suite, each in declared.items()},
            whole=set(map(locator.absolute, collected.whole)),
            skipped=set(map(locator.absolute, collected.skipped)),
        )
        used = dict.fromkeys([locator.default, *(suite.store for suite in declared)])
        others = []
        if ci:  # a suite that was not collected leads nobody to its store
            for folder in dict.fromkeys([locator.rootdir, self._config.invocation_params.dir]):
                others += stores_above(folder) + stores_below(folder)
        return tuple(find_orphans(used, map(Store, others), coverage, ci=ci))

    def _report_suite(self, node_id: str, result: SuiteResult, *, already_red: bool) -> None:
        findings = [] if result.promoted else list(result.comparison.findings)
        if result.refusal:
            findings = [Finding("refused", result.refusal.headline)]
        unfinished = [f for f in findings if f.kind == "incomplete" and not f.failure]
        if already_red and unfinished == findings != []:
            self._report(node_id, [], skip="pytest stopped before the suite had finished")
        elif result.conclusion == "nothing judged" and result.run.in_state("skipped"):
            self._report(node_id, [], skip="pytest skipped the suite")
        else:
            self._report(node_id, findings)

    def _report(self, node_id: str, findings: list[Finding], skip: str | None = None) -> None:
        hook = self._config.hook
        file, _, name = node_id.partition("::")
        location = (file, 0, name or Path(file).name.partition(".")[0])
        hook.pytest_runtest_logstart(nodeid=node_id, location=location)
        for when in ("setup", "call", "teardown"):
            report = pytest.TestReport(node_id, location, {}, "passed", None, when)
            if when == "call" and findings:
                report.outcome = "failed"
                report.longrepr = printable("\n".join(map(summary.finding_text, findings)))
                if all(finding.exit_code != GOT_WORSE for finding in findings):
                    outcome.mark_error(self._config, report)
            elif when == "call" and skip:
                report.outcome, report.longrepr = "skipped", (file, 1, skip)
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=node_id, location=location)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # `pytest.exit(returncode=0)` must not make an unfinished suite green.
        if self._interrupted and session.exitstatus == 0 and self.result.exit_code:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        result = replace(self.result, pytest_status=int(session.exitstatus))
        options, here = self._config.stash[OPTIONS], self._config.invocation_params.dir
        if isinstance(ending := sys.exception(), pytest.UsageError):
            result = report_files.add_refusal(result, ending)
        self._config.stash[REPORTED] = True
        try:
            report_files.write(here, options.markdown, options.html, result)
        except RefusedError as exc:
            self._unwritten = exc.failure.headline
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.result.suites or self.result.orphans:
            terminalreporter.section("digline")
        for orphan in self.result.orphans:
            text = summary.finding_text(orphan.finding)
            terminalreporter.line(text, red=bool(orphan.finding.exit_code))
        for result in self.result.suites:
            here, verbose = self._config.invocation_params.dir, terminalreporter.verbosity > 0
            headline, *lines = summary.suite_lines(result, here, verbose=verbose)
            red = bool(result.exit_code)
            terminalreporter.line(headline, bold=True, red=red, green=not red)
            terminalreporter.line(printable("\n".join(lines)))
        if self._unwritten:
            terminalreporter.line(f"digline: {self._unwritten}", red=True)
