"""The entry of a pytest process that digline drives: `python -m pytest_digline.child CHANNEL ARGS`.

Its last act is to write one record to the file CHANNEL. Without that record, it crashed.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import pytest

from digline import wire
from digline.core.comparison import BUG, FINE, NOT_JUDGED, REFUSED, gravest
from digline.core.refusal import Failure, describe
from pytest_digline.ledger import Ledger


class Witness:
    """Sees the session's results, and the exceptions that kept it from having any."""

    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self.ledger: Ledger | None = None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            exc = call.excinfo.value
            wrapped = isinstance(exc, pytest.Collector.CollectError) and exc.__cause__
            self.failures.append(describe(wrapped or exc, loading=True))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.ledger = session.config.pluginmanager.get_plugin(Ledger.NAME)

    def record(self, status: int) -> dict[str, Any]:
        results = self.ledger.results if self.ledger else []
        orphans = self.ledger.orphans if self.ledger else []
        codes = [result.exit_code for result in results] + [o.finding.exit_code for o in orphans]
        codes += [BUG if failure.unexpected else REFUSED for failure in self.failures]
        if status == pytest.ExitCode.INTERNAL_ERROR:
            codes.append(BUG)
        elif status == pytest.ExitCode.USAGE_ERROR or not (results or orphans):
            codes.append(REFUSED)
        return {
            "exit_code": gravest([*codes, NOT_JUDGED if status else FINE]),
            "suites": [wire.comparison_facts(result.comparison) for result in results],
            "errors": [wire.failure_facts(failure) for failure in self.failures],
        }


def main(channel: str, *arguments: str) -> None:
    witness = Witness()
    status = pytest.main(list(arguments), plugins=[witness])
    Path(channel).write_text(json.dumps(witness.record(status)), "ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
