"""Stores and gates every suite of a session. Under xdist it lives on the controller."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from functools import cached_property
from pathlib import Path

import pytest
from msgspec.structs import astuple, replace

from digline.core.comparison import GOT_WORSE, Finding
from digline.core.refusal import RefusedError
from digline.core.words import counted
from digline.report import console, summary
from digline.report.failure import printable
from digline.store import clock
from digline.store.location import find_store
from digline.store.orphans import Orphan, find_orphans
from digline.store.provenance import git_state
from digline.store.suite_store import Baseline, Store
from pytest_digline import messages, outcome
from pytest_digline.account import Account, SuiteResult
from pytest_digline.messages import Collected, Message, Opened
from pytest_digline.options import OPTIONS


class Reporter:
    """After `conclude`, `results` and `orphans` hold all that the session found."""

    NAME = "digline-reporter"

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.store = Store(find_store(config.rootpath))
        self._accounts: dict[str, Account] = {}
        self._collected = Collected((), (), ())
        self._lock = threading.Lock()
        #: All runs of a session share it, which is how --digline-resume knows them.
        self._start = clock.now()
        self._expected = 0
        self._failed = False
        self._unwritten: str | None = None
        self.results: list[SuiteResult] = []
        self.orphans: list[Orphan] = []
        config.pluginmanager.register(self, self.NAME)
        outcome.Errors(config)
        console.tolerate(sys.__stdout__)

    @cached_property
    def _git(self) -> tuple[str | None, str | None]:
        return git_state(self.store.project)

    def receive(self, node_id: str, message: Message) -> None:
        with self._lock:
            if isinstance(message, Collected):
                self._collected = message
            elif not isinstance(message, Opened):
                self._accounts[node_id].receive(message)
            elif node_id not in self._accounts:  # every worker sends one
                self._open(node_id, message)

    def unpack(self, parcel: str) -> None:
        """Take in a worker's messages. When they cannot be stored, the workers are stopped."""
        for node_id, message in messages.unpack(parcel):
            try:
                self.receive(node_id, message)
            except RefusedError as exc:
                if node_id not in self._accounts:
                    raise pytest.UsageError(exc.failure.headline) from exc
                self._config.pluginmanager.get_plugin("dsession").shouldstop = exc.sentence  # type: ignore[union-attr]

    def _open(self, node_id: str, opened: Opened) -> None:
        header = opened.header
        suite_store = self.store.suite(header.tenant, header.suite)
        # The digest is the worker's: a promotion must not replace a baseline that it never saw.
        baseline = Baseline(suite_store.baseline().run, header.against)
        if opened.stored is None:
            header = replace(
                header, commit=self._git[0], changes=self._git[1], started_at=self._start
            )
        self._accounts[node_id] = Account.open(
            node_id, suite_store, replace(opened, header=header), baseline
        )
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and (opened.calls or opened.judge_calls):
            judges = f" and {counted(opened.judge_calls, 'judge call')}" * bool(opened.judge_calls)
            terminal.write_line(
                f"digline: {header.suite} plans {counted(opened.calls, 'call')}{judges}"
            )

    def expect(self, session: pytest.Session) -> None:
        """Count the suite-level results in pytest's percentages from the start."""
        self._expected = len(self._accounts)
        session.testscollected += self._expected

    def conclude(self, session: pytest.Session) -> None:
        """Finish every run, and report each suite as one more test."""
        options = self._config.stash[OPTIONS]
        ending = sys.exception()
        cut_short = ending is not None
        interrupted = cut_short and not isinstance(ending, session.Failed | session.Interrupted)
        self._failed = interrupted
        for account in self._accounts.values():
            self.results.append(account.conclude(options, interrupted=interrupted))
        if options.suite is None:
            self.orphans = list(find_orphans(self.store, *astuple(self._collected), ci=options.ci))
        failing = [orphan for orphan in self.orphans if orphan.finding.exit_code]
        session.testscollected += len(self.results) - self._expected + len(failing)
        for result in self.results:
            if not interrupted:
                self._report_suite(result, already_red=cut_short and session.testsfailed > 0)
            self._config.hook.pytest_digline_run_finished(
                config=self._config, run=result.run, comparison=result.comparison
            )
        for orphan in failing:
            self._report(self._from_root(orphan.file), [orphan.finding])

    def _report_suite(self, result: SuiteResult, *, already_red: bool) -> None:
        findings = [] if result.promoted else list(result.comparison.findings)
        if result.refusal:
            findings = [Finding("refused", result.refusal.headline)]
        unfinished = [f for f in findings if f.kind == "incomplete" and not f.failure]
        if already_red and unfinished == findings != []:
            self._report(result.node_id, [], skip="pytest stopped before the suite had finished")
        elif not findings and result.run.in_state("skipped") and not result.run.in_state("judged"):
            self._report(result.node_id, [], skip="pytest skipped the suite")
        else:
            self._report(result.node_id, findings)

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
                    outcome.mark_error(report)
            elif when == "call" and skip:
                report.outcome, report.longrepr = "skipped", (file, 1, skip)
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=node_id, location=location)

    def _from_root(self, file: str) -> str:
        return Path(os.path.relpath(self.store.project / file, self._config.rootpath)).as_posix()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # `pytest.exit(returncode=0)` must not make an unfinished suite green.
        if self._failed and session.exitstatus == 0 and any(r.exit_code for r in self.results):
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        try:
            self._write_reports(int(session.exitstatus))
        except RefusedError as exc:
            self._unwritten = exc.failure.headline
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _write_reports(self, pytest_status: int) -> None:
        options, here = self._config.stash[OPTIONS], self._config.invocation_params.dir
        if options.markdown:
            from pytest_digline import markdown_file

            markdown_file.write(here / options.markdown, self.results, self.orphans, pytest_status)
        if options.html:
            from pytest_digline import html_file

            html_file.write(here / options.html, self.results, self.orphans, pytest_status)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.results or self.orphans:
            terminalreporter.section("digline")
        for orphan in self.orphans:
            terminalreporter.line(
                summary.finding_text(orphan.finding), red=bool(orphan.finding.exit_code)
            )
        for result in self.results:
            colour = "red" if result.exit_code else "green"
            terminalreporter.line(summary.headline(result.comparison), bold=True, **{colour: True})
            for line in "\n".join(self._lines(result)).split("\n"):
                terminalreporter.line(f"  {printable(line)}")
        if self._unwritten:
            terminalreporter.line(f"digline: {self._unwritten}", red=True)

    def _lines(self, result: SuiteResult) -> list[str]:
        key = result.run.header.key
        baseline = self._typed(result.suite_store.baseline_path)
        if result.promoted and not result.rewritten:
            return [f"run {key} changes nothing, so {baseline} stays as it is"]
        if result.promoted:
            lines = summary.accepted(result.comparison, result.unguarded)
            return [*lines, f"promoted run {key}: review and commit {baseline}"]
        file = self._typed(
            self.store.project / (self._accounts[result.node_id].opened.header.source or "")
        )
        return [
            *summary.details(result.comparison),
            *result.advice,
            *([result.refusal.headline] if result.refusal else []),
            summary.next_command(result.run, result.comparison, file, stale=result.stale),
        ]

    def _typed(self, path: Path) -> str:
        """A path as the person would type it."""
        with contextlib.suppress(ValueError):
            return os.path.relpath(path, self._config.invocation_params.dir)
        return str(path)
