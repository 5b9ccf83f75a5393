"""The report: comparisons in one file that needs no server."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.report.html.comparison_page import ComparisonPage
from digline.report.html.rendering import render
from digline.system.disk import refusing


def report(pages: Sequence[ComparisonPage], problems: Sequence[str] = ()) -> bytes:
    """`problems` are what went wrong outside the comparisons. Suites that failed come first."""
    ordered = sorted(pages, key=lambda page: not page.comparison.exit_code)
    projected = any(page.data.projected for page in pages)
    context = {"pages": ordered, "problems": problems, "projected": projected}
    return render("report.html", links=None, reader=None, **context)


def save(path: Path, html: bytes) -> None:
    with refusing("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(html)
