"""The report: comparisons in one file that needs no server."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.core.lifecycle.results import SessionResult
from digline.queries.page_data import PageData
from digline.report.html.comparison_page import ComparisonPage
from digline.report.html.rendering import render
from digline.report.terminal.summary import finding_text
from digline.store.suite_store import Store
from digline.system.disk import refusing


def report(pages: Sequence[ComparisonPage], problems: Sequence[str] = ()) -> bytes:
    """`problems` are what went wrong outside the comparisons. Suites that failed come first."""
    ordered = sorted(pages, key=lambda page: not page.result.exit_code)
    projected = any(page.data.projected for page in pages)
    context = {"pages": ordered, "problems": problems, "projected": projected}
    return render("report.html", links=None, reader=None, **context)


def session_report(session: SessionResult) -> bytes:
    """A report of a red session never looks green, whatever made it red."""
    problems = [finding_text(each.finding) for each in session.orphans if each.finding.exit_code]
    problems += [failure.headline for failure in session.errors]
    held = ((Store.holding(result), result) for result in session.suites)
    return report([ComparisonPage(PageData(s), result) for s, result in held if s], problems)


def save(path: Path, html: bytes, *, private: bool = True) -> None:
    """A `private` report holds case data, so only its owner can read it, as with a run."""
    with refusing("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if private else 0o666)
        if private and path.is_file():  # it may be an earlier file, or a device
            path.chmod(0o600)
        path.write_bytes(html)
