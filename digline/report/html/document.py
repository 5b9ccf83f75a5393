"""The report: comparisons in one file that needs no server."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.report.html.rendering import render
from digline.report.html.sheet import Sheet
from digline.system.disk import refusing


def report(sheets: Sequence[Sheet], problems: Sequence[str] = ()) -> bytes:
    """`problems` are what went wrong outside the comparisons. Suites that failed come first."""
    ordered = sorted(sheets, key=lambda sheet: not sheet.comparison.exit_code)
    projected = any(sheet.reader.projected for sheet in sheets)
    context = {"sheets": ordered, "problems": problems, "projected": projected}
    return render("report.html", links=None, visitor=None, **context)


def save(path: Path, page: bytes) -> None:
    with refusing("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page)
