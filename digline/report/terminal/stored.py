"""A stored run for the operator's terminal, with its inputs, answers and tracebacks."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from digline.core.gate.suite import GOT_WORSE
from digline.core.lifecycle.results import SuiteResult, recorded_conclusion
from digline.core.records.documents import CaseResult, Run, Sample
from digline.queries.page_data import PageData
from digline.report.phrases import (
    as_text,
    change_phrase,
    cost_phrase,
    counts_phrase,
    verdict_phrase,
)
from digline.report.terminal import summary
from digline.report.terminal.call_changes import ShownDifferences
from digline.report.terminal.failure import case_failure, labelled_rows
from digline.report.terminal.listings import columns, more
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.suite_store import Store, SuiteStore
from digline.wire import Page
from digline.wire.comparisons import case_changes
from digline.wire.runs import chosen_cases


def run_lines(suite_store: SuiteStore, run: Run, page: Page) -> Iterator[str]:
    header = run.header
    counts = counts_phrase(header.summary.counts) if header.summary else None
    conclusion = recorded_conclusion(header, suite_store.baseline_key())
    standing = "the baseline" if header.promoted_at else conclusion
    facts = [
        f"{header.suite} {header.key}: {standing}",
        counts,
        cost_phrase(header.totals),
        header.note,
    ]
    yield " · ".join(filter(None, facts))
    if header.stopped:
        yield f"the calls were stopped: {header.stopped}"
    cases, next_offset = page.of(chosen_cases(run, None))
    shown = [
        {r.name: verdict_phrase(r, v) + _fails(v.status, v.score) for r, v in run.ruled(c)}
        for c in cases
    ]
    checks = list(dict.fromkeys(check for each in shown for check in each))
    rows = [
        (case.id, *(each.get(check, "") for check in checks), _remark(case))
        for case, each in zip(cases, shown, strict=True)
    ]
    yield from columns(("case", *checks, ""), rows)
    yield from more(next_offset, len(run.cases))
    for result in header.aggregates:
        score = "undefined" if result.score is None else f"{result.score:.3g}"
        yield f"{result.name}: {score} ({result.status})"
    yield "add --case ID for a case's input, answers and errors"


def _fails(status: str, score: float | None) -> str:
    return " fail" if status == "fail" and score else ""


def _remark(case: CaseResult) -> str:
    failures = filter(None, [case.failure, *(verdict.failure for verdict in case.verdicts)])
    if case.state != "judged":
        remark = case.state + (f": {case.reason}" if case.reason else "")
    else:
        remark = next((failure.headline for failure in failures), "")
    return remark.partition("\n")[0][:200]


def case_lines(suite_store: SuiteStore, run: Run, case_id: str) -> Iterator[str]:
    """All that the run kept of one case."""
    [case] = chosen_cases(run, case_id)
    samples = PageData(suite_store).samples(run.header.key, case_id)
    state = case.state + (f": {case.reason}" if case.reason else "")
    yield f"{run.header.suite}[{case.id}] in run {run.header.key}: {state}"
    rows = [(r.name, verdict_phrase(r, v) + _fails(v.status, v.score)) for r, v in run.ruled(case)]
    if samples and (given := samples[0].given):
        rows += [(f"vars.{name}", as_text(value)) for name, value in given.vars.items()]
        if given.history:
            rows.append(("history", as_text(list(given.history))))
        if given.expected is not None:
            rows.append(("expected", as_text(given.expected)))
        rows += [("context", passage) for passage in given.context]
    yield from labelled_rows(rows)
    for sample in samples if run.header.recorded else ():
        yield f"sample {sample.index + 1}" + ", drawn to confirm a drop" * sample.confirming
        yield from labelled_rows(list(_sample_rows(sample)))
    failures = [case.failure, *(verdict.failure for verdict in case.verdicts)]
    for sample in samples:
        failures += [sample.failure, *(grade.failure for grade in sample.grades)]
    yield from map(str, dict.fromkeys(filter(None, failures)))


def _sample_rows(sample: Sample) -> Iterator[tuple[str, str]]:
    if response := sample.response:
        if response.input is not None:
            yield "input", as_text(response.input)
        for passage in response.context or ():
            yield "retrieved", f"[{passage.id}] {passage.text}" if passage.id else passage.text
        for call in response.tool_calls or ():
            yield f"tool {call.tool}", as_text(call.arguments)
    yield "answer", as_text(response.output) if response else "none"
    for grade in sample.grades:
        score = "" if grade.score in (None, 0, 1) else f" {grade.score:g}"
        yield grade.check, f"{grade.status}{score}   {grade.reason or ''}"


def comparison_lines(result: SuiteResult, page: Page) -> Iterator[str]:
    """What pytest said of the run, against today's baseline."""
    comparison, suite_store = result.comparison, Store.holding(result)
    got_worse = comparison.exit_code == GOT_WORSE
    changed = case_changes(comparison)
    cases, next_offset = page.of(changed)
    data = PageData(suite_store) if suite_store else None
    baseline = suite_store.baseline().run if suite_store and any(c.red for c in cases) else None
    approved = ApprovedAnswers(suite_store, baseline) if suite_store and baseline else None
    rows, shown = [], ShownDifferences()
    for case in cases:
        if case.red:
            samples = data.samples(comparison.run.key, case.result.id) if data else []
            text = case_failure(comparison.run.suite, case, samples, approved, spared=got_worse)
            yield "\n  ".join([text, *shown.lines(case.result)]) + "\n"
        else:
            moved = (c for c in case.changes if c.outcome == case.outcome)
            phrases = ", ".join(f"{c.rule.name} {change_phrase(c)}" for c in moved)
            rows.append((case.result.id, case.outcome, phrases or _remark(case.result)))
    yield from columns(("case", "outcome", ""), rows)
    yield from more(next_offset, len(changed))
    yield from summary.suite_lines(result, Path.cwd(), verbose=True)
