"""The report: comparisons in one file that needs no server."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from digline.core.lifecycle.results import Conclusion, SessionResult
from digline.queries.page_data import PageData
from digline.report.html import labels
from digline.report.html.labels import Label
from digline.report.html.pages.comparison import ComparisonPage
from digline.report.html.rendering import render
from digline.report.terminal.summary import finding_text
from digline.store.suite_store import Store
from digline.system.disk import refusing

_GRAVEST_FIRST: tuple[Conclusion, ...] = (
    *("digline failed", "refused", "worse", "not judged"),
    *("worse, approved", "guards less, approved"),
    *("nothing judged", "no baseline", "promoted", "no worse"),
)


def report(session: SessionResult, data: Sequence[PageData]) -> bytes:
    """`data` has that of each suite. A report never looks greener than its session."""
    pages = sorted(map(ComparisonPage, data, session.suites), key=_gravity)
    findings = [each.finding for each in session.orphans]
    problems = [finding_text(each) for each in findings if each.exit_code]
    problems += [failure.headline for failure in session.errors]
    return render(
        "report.html",
        links=None,
        reader=None,
        pages=pages,
        headline=_headline(session, pages, problems),
        problems=problems,
        remarks=[finding_text(each) for each in findings if not each.exit_code],
        projected=any(each.projected for each in data),
    )


def session_report(session: SessionResult) -> bytes:
    held = [(store, result) for result in session.suites if (store := Store.holding(result))]
    stored = replace(session, suites=tuple(result for _, result in held))
    return report(stored, [PageData(store) for store, _ in held])


def _gravity(page: ComparisonPage) -> int:
    return _GRAVEST_FIRST.index(page.result.conclusion)


def _headline(
    session: SessionResult, pages: Sequence[ComparisonPage], problems: Sequence[str]
) -> Label:
    """That of the gravest suite, unless the session has something graver to say."""
    conclusion = session.conclusion
    if problems:
        return labels.CONCLUDED[conclusion]._replace(word="pytest failed")
    if not pages and conclusion == "nothing judged":
        return labels.CONCLUDED[conclusion]._replace(word="No suite ran")
    if not pages or _GRAVEST_FIRST.index(conclusion) < _gravity(pages[0]):
        return labels.CONCLUDED[conclusion]._replace(word=conclusion.capitalize())
    return pages[0].headline


def save(path: Path, html: bytes, *, private: bool = True) -> None:
    """A `private` report holds case data, so only its owner can read it, as with a run."""
    with refusing("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if private else 0o666)
        if private and path.is_file():  # it may be an earlier file, or a device
            path.chmod(0o600)
        path.write_bytes(html)
