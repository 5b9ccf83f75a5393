"""Promotes a run, or some of its cases, from the page."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException
from starlette.responses import Response

from digline.core.gate.suite import compare
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Run
from digline.driver import run_in_suite
from digline.report.html.comparison_page import promotion_flags
from digline.store.suite_store import SuiteStore
from digline.system.shell import command_line
from digline.view.page_request import PageRequest
from digline.wire.advice.deepening import detection_limit_lines
from digline.wire.advice.pytest_commands import cases_command


class _Asked(NamedTuple):
    """A promotion. `reviewed` is the digest of the baseline that the page showed, or ""."""

    suite_store: SuiteStore
    key: str
    cases: tuple[str, ...]
    reviewed: str


class Promotions:
    """The promotions of one viewer, one at a time.

    A form that is sent twice, as by a double click, gets the first one's answer twice.
    """

    def __init__(self) -> None:
        #: The digest of the baseline that each promotion left.
        self._done: dict[_Asked, str] = {}
        self._lock = threading.Lock()

    def promote(self, request: PageRequest) -> Response:
        """pytest promotes, or refuses."""
        data = request.data()
        suite_store, run = request.suite_store(data), data.run(request.key(data))
        cases = tuple(request.form.getlist("case"))
        if request.asked("only") and not cases:
            raise HTTPException(400, "No case was ticked, so nothing was accepted.")
        if not run.cases.keys() >= set(cases):
            raise HTTPException(404, "The run has no such case, so nothing was accepted.")
        asked = _Asked(suite_store, run.header.key, cases, request.asked("reviewed"))
        with self._lock:
            errors = self._attempt(asked, run)
            now = suite_store.baseline_digest() or ""
            promoted = self._done.get(asked) == now
            baseline = suite_store.baseline().run if promoted else None
        result = SuiteResult(run, compare(run, None), suite_store.store.root)
        return request.page(
            "promoted.html",
            data,
            200 if promoted else 409,
            key=asked.key,
            cases=cases,
            promoted=promoted,
            changed=now != asked.reviewed,
            errors=errors,
            sight=list(detection_limit_lines(result, baseline)) if baseline else [],
            command=_command(asked, run, suite_store.store.project),
        )

    def _attempt(self, asked: _Asked, run: Run) -> list[dict[str, Any]]:
        """Promote unless that has just been done, and give pytest's errors."""
        suite_store = asked.suite_store
        before = suite_store.baseline_digest() or ""
        if self._done.get(asked) == before:
            return []
        if asked.reviewed != before:
            raise HTTPException(
                409, "The baseline moved after that page was made: review it again."
            )
        flags = promotion_flags(asked.key)
        reply = run_in_suite(suite_store, run.header, flags, cases=asked.cases or None)
        if any(suite.get("promoted") for suite in reply.get("suites", ())):
            self._done[asked] = suite_store.baseline_digest() or ""
        return list(reply.get("errors", ()))


def _command(asked: _Asked, run: Run, project: Path) -> str:
    """The same promotion for a terminal, in the form that every project can run."""
    pytest = command_line(["pytest", run.header.source or "."])
    if asked.cases:
        result = SuiteResult(run, compare(run, None), asked.suite_store.store.root)
        pytest = cases_command(result, asked.cases, project)
    return f"python -m {pytest} {command_line(promotion_flags(asked.key))}"
