"""Turns a case's comparison into a pytest outcome."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from digline.core.gate.case import CaseComparison
from digline.engine.case_state import CaseState
from digline.runs.suite_run import SuiteRun
from pytest_digline.collect.item import CaseItem

_ERROR = "digline_error"
#: The `ShownDifferences` of each run. What shows a failure is loaded with the first one.
_SHOWN = pytest.StashKey[dict[SuiteRun, Any]]()


def report(
    item: CaseItem, run: SuiteRun, case: CaseComparison | None, work: CaseState | None
) -> None:
    """Return if the case passes, and otherwise raise what pytest should show."""
    __tracebackhide__ = True
    if case is None:
        pytest.skip("not called: the suite was stopped")
    if case.outcome == "skipped":
        pytest.skip(case.result.reason or "skipped")
    if case.result.state != "judged":
        pytest.skip("the stored run has no result for this case")
    if case.outcome == "unreferenced" and not run.promotes:
        pytest.skip("no reference answer yet: a promotion approves one")
    if not (case.red or case.known_failure):
        return
    from digline.report.terminal.call_changes import ShownDifferences
    from digline.report.terminal.failure import case_failure, known_failure

    if case.known_failure:
        pytest.xfail(known_failure(case))
        pytest.fail(known_failure(case), pytrace=False)  # --runxfail makes xfail do nothing
    if run.would_accept(case):
        pytest.xfail("to be accepted by this promotion")
    if work and work.exception:  # a debugger wants the frames
        raise work.exception
    samples = work.samples if work else run.kept_samples(item.case_id)
    now = [samples[index] for index in sorted(samples)]
    spared = not is_error(run, case, work)
    failure = case_failure(item.variant.name, case, now, run.approved, spared=spared)
    shown = item.config.stash.setdefault(_SHOWN, {}).setdefault(run, ShownDifferences())
    pytest.fail("\n  ".join([failure, *shown.lines(case.result)]), pytrace=False)


def is_error(run: SuiteRun, case: CaseComparison, work: CaseState | None) -> bool:
    """Whether a red case shows as an error. A suspect in a suite that is red anyway does not."""
    if case.outcome == "unconfirmed":
        return not (work.spared if work else run.stored_got_worse)
    return case.outcome == "error"


def mark_error(config: pytest.Config, report: pytest.TestReport) -> None:
    setattr(report, _ERROR, True)
    _show_errors(config)


def _show_errors(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin("digline-errors"):
        config.pluginmanager.register(_Errors(), "digline-errors")


def register_errors(config: pytest.Config) -> None:
    """Each report would pay for the hook, so it waits for an error, unless workers send them."""
    if config.pluginmanager.has_plugin("dsession"):
        _show_errors(config)
    if config.getoption("xmlpath", None):
        config.pluginmanager.register(_JUnitErrors(), "digline-junit-errors")


class _Errors:
    """Shows a marked report as an error. pytest knows errors only in set-up and teardown."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if _ERROR in vars(report) and report.failed else None


class _JUnitErrors:
    """Does the same for the JUnit writer, which tells an error by the phase alone."""

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if _ERROR not in vars(report):
            return (yield)
        report.when = "setup"
        try:
            return (yield)
        finally:
            report.when = "call"
