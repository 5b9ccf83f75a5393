"""The pages about one case: its result in a run, its history, and how to suspend it."""

from __future__ import annotations

from typing import NamedTuple

import tomli_w
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response

from digline.core.gate.case import CaseComparison, Gate
from digline.core.gate.outcomes import OUTCOMES
from digline.core.lifecycle.results import stored_result
from digline.core.records.documents import CaseResult, Header, Run
from digline.queries.earlier_result import earlier_result, is_approved_since
from digline.queries.page_answers import Answers
from digline.queries.page_data import PageData
from digline.queries.run_labels import run_labels
from digline.report.html import labels
from digline.report.html.case.evidence import FULL, Sides, gather
from digline.report.html.pages import charts
from digline.report.html.pages.case_history import case_history, verdicts_with_rules
from digline.report.html.pages.comparison import ComparisonPage
from digline.report.html.pages.two_runs import TwoRunPage
from digline.report.phrases import as_text
from digline.system.shell import command_line
from digline.view.page_request import PageRequest
from digline.view.pages import RUNS_A_PAGE, baseline_header

NO_SUCH_CASE = "There is no such case here."


class _Beside(NamedTuple):
    """A case beside an earlier result of it, whose `answers` these are, and a `phrase` for that."""

    case: CaseComparison
    sides: Sides
    answers: Answers | None = None
    phrase: str | None = None


def result(request: PageRequest) -> Response:
    """One case of one run, `against` the baseline, another run, "nothing", or what held "then"."""
    data = request.data()
    run = request.run(data)
    if (case := run.cases.get(request.asked("case"))) is None:
        raise HTTPException(404, NO_SUCH_CASE)
    beside = _beside(request, data, run, case)
    if (wanted := request.filter()).admits(beside.case):  # else its names may be anybody's guess
        request.listing = {**wanted._asdict(), "page": request.number("page")}
    sample = request.number("sample")
    return request.page(
        "result.html",
        data,
        header=run.header,
        sides=beside.sides,
        beside=beside.phrase,
        evidence=gather(beside.case, data.answers(run), beside.answers, FULL, sample),
    )


def _beside(request: PageRequest, data: PageData, run: Run, case: CaseResult) -> _Beside:
    against, key = request.asked("against"), labels.key_in_addresses(run.header)
    if against == "nothing":
        return _Beside(_compare(run, case, None), Sides(key, labels.ALONE, against=against))
    if against == "then" and (earlier := _beside_earlier(data, run, case)):
        return earlier
    other_key, other = (None, data.baseline()) if against == "then" else request.other_run(data)
    if other is None:
        return _Beside(_compare(run, case, None), Sides(key, labels.COMPARED))
    if other_key:  # whether a move is real shows only over all the cases
        both = TwoRunPage.of(data, run, other)
        compared = next(each for each in both.comparison.cases if each.result.id == case.id)
        return _Beside(compared, both.sides, data.answers(other), f"run {other_key}")
    compared, sides = _compare(run, case, other), Sides(key, labels.COMPARED, "baseline")
    if compared.outcome == "noise" and run.header.summary and run.header.summary.exit_code:
        sides = ComparisonPage(data, stored_result(run, other)).sides  # it may be part of a drift
    return _Beside(compared, sides, data.answers(other), "the baseline")


def _beside_earlier(data: PageData, run: Run, case: CaseResult) -> _Beside | None:
    """None when today's baseline is older than the run, or nothing earlier is left."""
    key, baseline = run.header.key, data.baseline()
    if not (baseline and is_approved_since(baseline, case.id, key)):
        return None
    if (earlier := earlier_result(data, case.id, key)) is None:
        return None
    compared = _with_recorded_outcomes(_compare(run, case, earlier.run))
    other_key = None if earlier.commit else earlier.run.header.key
    title = "Earlier run" if other_key else "Approved then"
    phrase = f"run {other_key}" if other_key else "what was approved then"
    sides = Sides(key, labels.COMPARED, other_key, against="then", other_title=title)
    return _Beside(compared, sides, earlier.answers, phrase)


def _compare(run: Run, case: CaseResult, other: Run | None) -> CaseComparison:
    return Gate.between(run, other).compare_case(case)


def _with_recorded_outcomes(case: CaseComparison) -> CaseComparison:
    """Those against the baseline that the run met, where its file has them."""
    if not case.changes or not all(each.after.outcome in OUTCOMES for each in case.changes):
        return case
    changes = tuple(replace(each, outcome=each.after.outcome) for each in case.changes)
    return replace(case, outcome=labels.gravest_first(changes)[0].outcome, changes=changes)


def answer(request: PageRequest) -> Response:
    """An answer that is too long for a page, as a file."""
    data = request.data()
    for sample in data.answers(request.run(data)).samples(request.asked("case"), requests=()):
        if sample.index == request.number("sample") and sample.response:
            saved = {"Content-Disposition": 'attachment; filename="answer.txt"'}
            return PlainTextResponse(as_text(sample.response.output), headers=saved)
    raise HTTPException(404, "There is no such answer here.")


def history(request: PageRequest) -> Response:
    data, case_id = request.data(), request.asked("case")
    keys = request.paged(data.run_keys(), RUNS_A_PAGE)
    entries = data.entries(keys.items, case_id)
    approvals = data.approvals(case_id) if keys.first == 1 else []
    if not (approvals or any(entry.case for entry in entries)) and keys.first == 1:
        _declaring(data, case_id)
    baseline = baseline_header(data)[0]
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
    for key in data.run_keys()[:RUNS_A_PAGE]:
        _, header, case, _ = data.entries([key], case_id)[0]
        if header and case:
            return header
    baseline = data.baseline()
    if baseline is None or case_id not in baseline.cases:
        raise HTTPException(404, NO_SUCH_CASE)
    return baseline.header
