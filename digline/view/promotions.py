"""Promotes a run, or some of its cases, from the page."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

from starlette.responses import Response

from digline.core.gate.suite import compare
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Run
from digline.driver import run_in_suite
from digline.report.html.pages.comparison import promotion_flags
from digline.store.suite_store import SuiteStore
from digline.view.page_request import PageRequest
from digline.wire.advice.deepening import detection_limit_lines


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
        cases = tuple(dict.fromkeys(request.form.getlist("case")))
        asked = _Asked(suite_store, run.header.key, cases, request.asked("reviewed"))

        def page(status: int, **context: object) -> Response:
            return request.page("promoted.html", data, status, key=asked.key, **context)

        if request.asked("only") and not cases:
            return page(400, errors=[{"sentence": "No case was ticked."}], changed=False)
        if not run.cases.keys() >= set(cases):
            return page(404, errors=[{"sentence": "The run has no such case."}], changed=False)
        with self._lock:
            errors = self._attempt(asked, run)
            now = suite_store.baseline_digest() or ""
            baseline = suite_store.baseline().run if self._done.get(asked) == now else None
        if baseline is None:
            return page(409, errors=errors, changed=now != asked.reviewed)
        result = SuiteResult(run, compare(run, None), suite_store.store.root)
        limits = list(detection_limit_lines(result, baseline))
        return page(200, errors=errors, changed=now != asked.reviewed, cases=cases, limits=limits)

    def _attempt(self, asked: _Asked, run: Run) -> list[dict[str, Any]]:
        """Promote, and give pytest's errors, unless that has been done or the baseline moved."""
        suite_store = asked.suite_store
        before = suite_store.baseline_digest() or ""
        if self._done.get(asked) == before or asked.reviewed != before:
            return []
        flags = promotion_flags(asked.key)
        reply = run_in_suite(suite_store, run.header, flags, cases=asked.cases or None)
        if any(suite.get("promoted") for suite in reply.get("suites", ())):
            self._done[asked] = suite_store.baseline_digest() or ""
        return list(reply.get("errors", ()))
