"""The pages that only read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import tomli_w
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response

from digline.core.basics.refusal import RefusedError
from digline.core.formats.format1 import paired_with
from digline.core.gate.case import Gate
from digline.core.gate.suite import compare
from digline.core.lifecycle.results import SuiteResult, stored_result
from digline.core.records.documents import Header, Run
from digline.queries.page_data import ListedRun, PageData
from digline.queries.run_labels import RunLabel, run_labels
from digline.report.html import charts, labels
from digline.report.html.case_history import case_history, verdicts_with_rules
from digline.report.html.comparison_page import ComparisonPage
from digline.report.html.evidence import FULL, gather
from digline.report.html.filtering import Filter
from digline.report.html.two_run_page import TwoRunPage
from digline.report.phrases import as_text
from digline.system.shell import command_line
from digline.view.links import Links
from digline.view.page_request import Paged, PageRequest

NO_SUCH_CASE = "There is no such case here."

_SUITES_A_PAGE, _RUNS_A_PAGE, _CASES_A_PAGE = 10, 50, 50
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
        keys = request.paged(all_data[0].run_keys(), _RUNS_A_PAGE)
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
    baseline, unreadable = _baseline_header(data)
    entries = data.entries(keys.items)
    drawn = charts.suite_charts(entries, baseline.key if baseline else None, checks)
    named = run_labels(data, keys.items)
    return _SuiteRuns(request.links(data), baseline, unreadable, keys.total, entries, named, drawn)


def _baseline_header(data: PageData) -> tuple[Header | None, bool]:
    try:
        return data.baseline_header(), False
    except RefusedError:
        return None, True


def run(request: PageRequest) -> Response:
    data = request.data()
    shown = _run(request, data)
    return _comparison_page(
        request, ComparisonPage(data, SuiteResult(shown, compare(shown, None)), alone=True)
    )


def comparison(request: PageRequest) -> Response:
    data = request.data()
    # Read before the baseline, so that a promotion in between is never taken as reviewed.
    reviewed = request.suite_store(data).baseline_digest() if request.promoting else None
    shown, (against, other) = _run(request, data), _other(request, data)
    if against and other:
        return _comparison_page(request, TwoRunPage.of(data, shown, other))
    return _comparison_page(request, ComparisonPage(data, stored_result(shown, other)), reviewed)


def _comparison_page(
    request: PageRequest, page: ComparisonPage, reviewed: str | None = None
) -> Response:
    wanted = _filter(request)
    paged = request.paged(page.cases(wanted), _CASES_A_PAGE)
    request.listing = {**wanted._asdict(), "page": request.number("page")}
    keys = page.data.run_keys()
    return request.page(
        "comparison_page.html",
        page.data,
        page=page,
        reviewed=reviewed,
        wanted=wanted,
        paged=paged,
        keys=keys,
        named={} if page.alone else run_labels(page.data, keys[:_RUNS_A_PAGE]),
    )


def _filter(request: PageRequest) -> Filter:
    return Filter(*map(request.asked, Filter._fields))


def _run(request: PageRequest, data: PageData) -> Run:
    """The run that was asked for. The baseline stands for its run when that is not here."""
    key = request.asked("run")
    if key not in ("", "latest", *data.run_keys()):
        baseline = data.baseline()
        if baseline and key in ("baseline", baseline.header.key):
            return baseline
    return data.run(request.key(data))


def _other(request: PageRequest, data: PageData) -> tuple[str | None, Run | None]:
    if request.asked("against") in ("", "baseline"):
        return None, data.baseline()
    key = request.key(data, "against")
    return key, data.run(key)


def result(request: PageRequest) -> Response:
    """One case of one run, beside the baseline, another run, or "nothing"."""
    data = request.data()
    shown, alone = _run(request, data), request.asked("against") == "nothing"
    if (case := shown.cases.get(request.asked("case"))) is None:
        raise HTTPException(404, NO_SUCH_CASE)
    against, other = (None, None) if alone else _other(request, data)
    answers = data.answers(shown), data.answers(other) if other else None
    if against and other:  # whether a move is real shows only over all the cases
        both = TwoRunPage.of(data, shown, other)
        compared = next(each for each in both.comparison.cases if each.result.id == case.id)
        words = both.labels
    else:
        compared = Gate(shown.header.rules, other and paired_with(shown, other)).compare_case(case)
        words = labels.ALONE if alone else labels.COMPARED
    if (wanted := _filter(request)).admits(compared):  # else its names may be anybody's guess
        request.listing = {**wanted._asdict(), "page": request.number("page")}
    return request.page(
        "result.html",
        data,
        header=shown.header,
        other=other and other.header,
        case=compared,
        evidence=gather(compared, *answers, FULL, request.number("sample")),
        against="nothing" if alone else against,
        words=words,
    )


def answer(request: PageRequest) -> Response:
    """An answer that is too long for a page, as a file."""
    data = request.data()
    for sample in data.answers(_run(request, data)).samples(request.asked("case")):
        if sample.index == request.number("sample") and sample.response:
            saved = {"Content-Disposition": 'attachment; filename="answer.txt"'}
            return PlainTextResponse(as_text(sample.response.output), headers=saved)
    raise HTTPException(404, "There is no such answer here.")


def history(request: PageRequest) -> Response:
    data, case_id = request.data(), request.asked("case")
    keys = request.paged(data.run_keys(), _RUNS_A_PAGE)
    entries = data.entries(keys.items, case_id)
    approvals = data.approvals(case_id) if keys.first == 1 else []
    if not (approvals or any(entry.case for entry in entries)) and keys.first == 1:
        _declaring(data, case_id)
    baseline = _baseline_header(data)[0]
    key = baseline.key if baseline else None
    past = case_history(entries, data.baseline if baseline else lambda: None)
    return request.page(
        "history.html",
        data,
        case_id=case_id,
        entries=entries,
        history=past,
        approvals=approvals,
        ruled=verdicts_with_rules,
        named=run_labels(data, keys.items),
        charts=charts.case_charts(entries, past, key),
        baseline=key,
        paged=keys,
    )


def suspend(request: PageRequest) -> Response:
    data, case_id = request.data(), request.asked("case")
    header = _declaring(data, case_id)
    reason = request.asked("reason").strip()[:1000] or "Under investigation"
    entry = {case_id: reason}
    return request.page(
        "suspend.html",
        data,
        case_id=case_id,
        reason=reason,
        source=header.source,
        toml=tomli_w.dumps({"suite": {"suspended": entry}}).rstrip(),
        toml_entry=tomli_w.dumps(entry).rstrip(),
        python=f"suspended={entry!r},",
        python_after=f", suspended={entry!r}",
        python_entry=f"{case_id!r}: {reason!r},",
        resolve=command_line(["digline", "names", "resolve", case_id]),
    )


def _declaring(data: PageData, case_id: str) -> Header:
    """The header of the newest run, or else of the baseline, that has this case."""
    for key in data.run_keys()[:_RUNS_A_PAGE]:
        _, header, case, _ = data.entries([key], case_id)[0]
        if header and case:
            return header
    baseline = data.baseline()
    if baseline is None or case_id not in baseline.cases:
        raise HTTPException(404, NO_SUCH_CASE)
    return baseline.header
