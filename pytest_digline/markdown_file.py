"""`--digline-markdown`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from digline.report import markdown
from digline.store.orphans import Orphan
from digline.wire.facts import MOST_ROWS
from pytest_digline.account import SuiteResult
from pytest_digline.facts import gather


def write(
    path: Path, results: Sequence[SuiteResult], orphans: Sequence[Orphan], pytest_status: int
) -> None:
    markdown.save(path, gather(results, orphans, pytest_status, rows=MOST_ROWS))
