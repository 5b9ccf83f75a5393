"""`--digline-html`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.report.html.comparison_page import ComparisonPage
from digline.report.html.document import report, save
from digline.report.summary import finding_text
from digline.store.orphans import Orphan
from digline.store.page_data import PageData
from pytest_digline.account import SuiteResult


def write(
    path: Path, results: Sequence[SuiteResult], orphans: Sequence[Orphan], pytest_status: int
) -> None:
    """A report of a red session never looks green, whatever made it red."""
    problems = [finding_text(each.finding) for each in orphans if each.finding.exit_code]
    problems += [each.refusal.headline for each in results if each.refusal]
    if pytest_status and not problems and not any(each.exit_code for each in results):
        problems.append("The cause is outside the suites in this report: see pytest's output.")
    pages = [
        ComparisonPage(PageData(each.suite_store), each.run, each.comparison) for each in results
    ]
    save(path, report(pages, problems))
