"""Routine a case's comparison into a pytest outcome."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from digline.core.documents import Grade, Sample
from digline.core.gate import UNJUDGED, WORSE, CaseComparison
from digline.core.refusal import RefusedError
from digline.core.response import Response
from digline.engine.work import Work
from digline.report.failure import case_failure, known_failure
from digline.store.run_file import RunFile
from digline.suites.suite import given
from pytest_digline.collection import Variant
from pytest_digline.sources import Source

_ERROR = "digline_error"


def report(
    variant: Variant, source: Source, case: CaseComparison | None, work: Work | None
) -> None:
    """Return if the case passes, and otherwise raise what pytest should show."""
    __tracebackhide__ = True
    if case is None:
        pytest.skip("not called: the suite was stopped")
    if case.outcome == "skipped":
        pytest.skip(case.result.reason or "skipped")
    if case.result.state != "judged":
        pytest.skip("the stored run has no result for this case")
    if case.outcome == "known":
        pytest.xfail(known_failure(case))
    if case.outcome not in WORSE and case.outcome not in UNJUDGED:
        return
    if source.options.promote and not case.result.errored:
        pytest.xfail("to be accepted by this promotion")
    if work and work.exception:  # a debugger wants the frames
        raise work.exception
    pytest.fail(_explained(variant, source, case, work), pytrace=False)


def _explained(variant: Variant, source: Source, case: CaseComparison, work: Work | None) -> str:
    case_id = case.result.id
    if work is None:
        work = Work(variant.suite.planned[case_id], lambda: None, None)
        for sample in _samples(source.file, case_id):
            work.add(sample)
    grades: dict[str, Grade] = work.lowest_grades()
    paired = any(change.before for change in case.changes)
    return case_failure(
        variant.name,
        case,
        grades=grades,
        given=given(work.planned.case),
        answer=work.shown[1] if work.shown else None,
        approved=_best(_samples(source.approved, case_id)) if paired else None,
    )


def _samples(file: RunFile | None, case_id: str) -> list[Sample]:
    try:
        return list(file.samples(case_id).values()) if file else []
    except RefusedError:  # the failure is worth showing without them
        return []


def _best(samples: list[Sample]) -> Response | None:
    answered = [sample for sample in samples if sample.response and not sample.confirming]
    best = max(answered, key=lambda s: sum(g.score or 0 for g in s.grades), default=None)
    return best.response if best else None


def mark_error(report: pytest.TestReport) -> None:
    setattr(report, _ERROR, True)


class Errors:
    """Shows a marked report as an error. pytest knows errors only in set-up and teardown."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if _ERROR in vars(report) and report.failed else None

    def __init__(self, config: pytest.Config) -> None:
        config.pluginmanager.register(self, "digline-errors")
        if config.getoption("xmlpath", None):
            config.pluginmanager.register(_JUnitErrors(), "digline-junit-errors")


class _JUnitErrors:
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        """The JUnit writer tells an error from a failure by the phase alone."""
        if _ERROR not in vars(report):
            return (yield)
        report.when = "setup"
        try:
            return (yield)
        finally:
            report.when = "call"
