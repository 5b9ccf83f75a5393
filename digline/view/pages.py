"""The pages about whole runs: their list, and one beside the baseline or another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from starlette.responses import Response

from digline.core.basics.refusal import RefusedError
from digline.core.gate.suite import compare
from digline.core.lifecycle.results import SuiteResult, stored_result
from digline.core.records.documents import Header
from digline.queries.page_data import ListedRun, PageData
from digline.queries.run_labels import RunLabel, run_labels
from digline.report.html.pages import charts
from digline.report.html.pages.comparison import ComparisonPage
from digline.report.html.pages.two_runs import TwoRunPage
from digline.view.links import Links
from digline.view.page_request import Paged, PageRequest

_SUITES_A_PAGE, RUNS_A_PAGE, _CASES_A_PAGE = 10, 50, 50
_RUNS_AT_A_GLANCE = 20


class _SuiteRuns(NamedTuple):
    """A suite in the list of runs. `unreadable` says that its baseline is."""

    links: Links
    baseline: Header | None
    unreadable: bool
    total: int
    entries: list[ListedRun]
    labels: dict[str, RunLabel]
    charts: list[charts.Chart]


def runs(request: PageRequest) -> Response:
    """One suite's runs, or the latest of each suite, with those that are red first."""
    all_data = [request.data()] if request.asked("suite") else request.all_data()
    if len(all_data) == 1:
        keys = request.paged(all_data[0].run_keys(), RUNS_A_PAGE)
        return request.page(
            "runs.html", all_data[0], suite=_suite_runs(request, all_data[0], keys), paged=keys
        )
    some = request.paged(sorted(all_data, key=_is_green), _SUITES_A_PAGE)
    suites = []
    for data in some.items:
        every = data.run_keys()
        keys = Paged(every[:_RUNS_AT_A_GLANCE], 1, len(every))
        suites.append(_suite_runs(request, data, keys, checks=3))
    # In a projection each variant has tokens of its own, so no case pairs up.
    siblings = set() if request.projected else _with_siblings(all_data)
    return request.page("suites.html", None, suites=suites, paged=some, with_siblings=siblings)


def _with_siblings(all_data: Sequence[PageData]) -> set[str]:
    """The variants that have runs, as others of their suite do."""
    names = [Links(data).suite for data in all_data if data.run_keys()]
    stems = Counter(name.partition("[")[0] for name in names)
    return {name for name in names if stems[name.partition("[")[0]] > 1}


def _is_green(data: PageData) -> bool:
    latest = (entry.header for entry in data.entries(data.run_keys()[:1]))
    return all(header and header.summary and not header.summary.exit_code for header in latest)


def _suite_runs(
    request: PageRequest, data: PageData, keys: Paged[str], checks: int = charts.MOST_CHECKS
) -> _SuiteRuns:
    baseline, unreadable = baseline_header(data)
    entries = data.entries(keys.items)
    drawn = charts.suite_charts(entries, baseline.key if baseline else None, checks)
    named = run_labels(data, keys.items)
    return _SuiteRuns(request.links(data), baseline, unreadable, keys.total, entries, named, drawn)


def baseline_header(data: PageData) -> tuple[Header | None, bool]:
    """The baseline's header, and whether it cannot be read."""
    try:
        return data.baseline_header(), False
    except RefusedError:
        return None, True


def run(request: PageRequest) -> Response:
    data = request.data()
    shown = request.run(data)
    return _comparison_page(
        request, ComparisonPage(data, SuiteResult(shown, compare(shown, None)), alone=True)
    )


def comparison(request: PageRequest) -> Response:
    data = request.data()
    # Read before the baseline, so that a promotion in between is never taken as reviewed.
    reviewed = request.suite_store(data).baseline_digest() if request.promoting else None
    shown, (against, other) = request.run(data), request.other_run(data)
    if against and other:
        return _comparison_page(request, TwoRunPage.of(data, shown, other))
    return _comparison_page(request, ComparisonPage(data, stored_result(shown, other)), reviewed)


def _comparison_page(
    request: PageRequest, page: ComparisonPage, reviewed: str | None = None
) -> Response:
    asked = request.filter()
    wanted = asked.among(page.comparison.cases)
    paged = request.paged(page.cases(wanted), _CASES_A_PAGE)
    request.listing = {**wanted._asdict(), "page": request.number("page")}
    keys = page.data.run_keys()
    return request.page(
        "comparison_page.html",
        page.data,
        page=page,
        reviewed=reviewed,
        wanted=wanted,
        carried=asked._asdict(),
        paged=paged,
        keys=keys,
        named={} if page.alone else run_labels(page.data, keys[:RUNS_A_PAGE]),
    )
