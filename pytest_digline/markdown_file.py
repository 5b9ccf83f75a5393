"""`--digline-markdown`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.report.markdown import render
from digline.store.disk import refusing
from digline.wire.facts import MOST_ROWS
from pytest_digline.account import SuiteResult
from pytest_digline.facts import gather
from pytest_digline.orphans import Orphan


def write(
    path: Path, results: Sequence[SuiteResult], orphans: Sequence[Orphan], pytest_status: int
) -> None:
    text = render(gather(results, orphans, pytest_status, rows=MOST_ROWS))
    # Written in place, since a CI system may hand out a link or a file that it holds open.
    with refusing("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "replace")
