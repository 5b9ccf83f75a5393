"""`--digline-html`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.report.html.document import write_report
from digline.report.html.sheet import Sheet
from digline.store.readers import Reader
from pytest_digline.account import SuiteResult


def write(path: Path, results: Sequence[SuiteResult]) -> None:
    write_report(path, [Sheet(Reader(each.shelf), each.run, each.comparison) for each in results])
