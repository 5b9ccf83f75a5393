"""Runs over time, newest first. One that cannot be read hides no other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import field
from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError, UsageError, describe
from digline.core.lifecycle.results import recorded_conclusion
from digline.core.records.documents import Totals
from digline.core.records.verdicts import Tally
from digline.queries.approvals import Approval, approvals
from digline.queries.page_data import PageData
from digline.queries.run_labels import RunLabel, run_labels
from digline.store.run_files.run_lookup import find_case
from digline.store.suite_store import SuiteStore
from digline.wire.advice import commands
from digline.wire.cases import CaseFacts, RunLocation, case_facts
from digline.wire.facts import Facts, Page
from digline.wire.failures import Error, error
from digline.wire.runs import Ending


class RunRow(Facts, frozen=True, kw_only=True):
    """A run in a list.

    `verdict` is against the baseline that the run met. `bars` keep it from promotion, and
    `differs` says what was changed since the run before.
    """

    key: str
    suite: str
    tenant: str
    verdict: Ending | Literal["unreadable"]
    is_baseline: bool = False
    counts: dict[str, int] | None = None
    cost_usd: float | None = None
    commit: str | None = None
    model: str | None = None
    differs: tuple[str, ...] = ()
    blockers: tuple[str, ...] = field(default=(), name="bars")
    error: Error | None = None


class RunList(Facts, frozen=True, kw_only=True):
    """A page of runs."""

    total_runs: int
    runs: tuple[RunRow, ...]
    next_offset: int | None = None


class HistoryRow(Facts, frozen=True, kw_only=True):
    """One run in a history.

    Of the `case`, which is absent from a run that lacks it, or else of the whole run.

    `scores` has each check's mean, and `model` is the one that answered.
    """

    key: str
    is_baseline: bool = False
    commit: str | None = None
    model: str | None = None
    differs: tuple[str, ...] = ()
    totals: Totals | None = None
    scores: dict[str, float] | None = None
    case: CaseFacts | None = None
    error: Error | None = None


class ApprovedRow(Facts, frozen=True, kw_only=True):
    """What a commit approved: the `case`, or each check's mean. Neither, if it removed that."""

    commit: str
    committed_at: str
    scores: dict[str, float] | None = None
    case: CaseFacts | None = None


class History(Facts, frozen=True, kw_only=True):
    """A case, or a suite, across runs, and as it was `approved` over the commits in git."""

    suite: str
    tenant: str
    case: str | None = None
    total_runs: int
    runs: tuple[HistoryRow, ...]
    next_offset: int | None = None
    approved: tuple[ApprovedRow, ...] = ()


def list_runs(suite_stores: Sequence[SuiteStore], page: Page, newest: str = "latest") -> RunList:
    """`newest` is the key of the run to start from."""
    runs = _runs(suite_stores, newest)
    shown, next_offset = page.of(runs)
    baselines = {suite_store: suite_store.baseline_key() for suite_store in suite_stores}
    rows = (_run_row(suite_store, key, key == baselines[suite_store]) for key, suite_store in shown)
    return RunList(total_runs=len(runs), runs=tuple(rows), next_offset=next_offset)


def history(
    suite_store: SuiteStore, case_id: str | None, page: Page, newest: str = "latest"
) -> History:
    runs = _runs([suite_store], newest)
    shown, next_offset = page.of(runs)
    baseline = suite_store.baseline_key()
    rows = [_history_row(suite_store, key, case_id, key == baseline) for key, _ in shown]
    approved = [] if page.offset else approvals(suite_store, case_id)
    known = approved or any(row.case or row.error for row in rows)
    if case_id is not None and rows and not known and len(rows) == len(runs):
        raise UsageError(f"no run of {suite_store.suite} has a case {case_id}")
    return History(
        suite=suite_store.suite,
        tenant=suite_store.tenant,
        case=case_id,
        total_runs=len(runs),
        runs=tuple(rows),
        next_offset=next_offset,
        approved=tuple(map(_approved_row, approved)),
    )


def _approved_row(approval: Approval) -> ApprovedRow:
    commit, at, header, case, scores = approval
    facts = case_facts(case, RunLocation(None, header)) if case and header else None
    return ApprovedRow(commit=commit[:12], committed_at=at, scores=scores, case=facts)


def _runs(suite_stores: Sequence[SuiteStore], newest: str) -> list[tuple[str, SuiteStore]]:
    runs = [(key, suite_store) for suite_store in suite_stores for key in suite_store.run_keys()]
    runs.sort(key=lambda run: run[0], reverse=True)
    if newest == "latest":
        return runs
    if all(key != newest for key, _ in runs):
        raise UsageError("there is no such run: `digline list` shows the keys")
    return [run for run in runs if run[0] <= newest]


def _unreadable(suite_store: SuiteStore, key: str, exc: RefusedError) -> Error:
    return error(describe(exc), commands.about(suite_store, "show", f"--run={key}"))


def _run_row(suite_store: SuiteStore, key: str, is_baseline: bool) -> RunRow:
    row = RunRow(
        key=key,
        suite=suite_store.suite,
        tenant=suite_store.tenant,
        verdict="unreadable",
        is_baseline=is_baseline,
    )
    try:
        header = suite_store.run_file(key).header()
    except RefusedError as exc:
        return replace(row, error=_unreadable(suite_store, key, exc))
    label = _label(suite_store, key)
    return replace(
        row,
        verdict=recorded_conclusion(header, key if is_baseline else None),
        counts=header.summary.counts if header.summary else None,
        cost_usd=header.totals.cost_usd if header.totals else None,
        commit=label.commit,
        model=label.model,
        differs=label.differs,
        blockers=header.summary.blockers if header.summary else ("incomplete",),
    )


def _history_row(
    suite_store: SuiteStore, key: str, case_id: str | None, is_baseline: bool
) -> HistoryRow:
    row = HistoryRow(key=key, is_baseline=is_baseline)
    try:
        file = suite_store.run_file(key)
        header = file.header()
        label = _label(suite_store, key)
        row = replace(row, commit=label.commit, differs=label.differs)
        if case_id is None:
            scores = header.summary.scores if header.summary else None
            return replace(row, model=label.model, totals=header.totals, scores=scores)
        if (case := find_case(file, header, case_id)) is None:
            return row
        tally = Tally()
        for sample in file.samples(case_id).values():
            tally.add(sample)
    except RefusedError as exc:
        return replace(row, error=_unreadable(suite_store, key, exc))
    facts = case_facts(case, RunLocation(suite_store, header))
    # The run's model, since the case's own may be named for its customer.
    model = label.model if tally.settings else None
    return replace(row, model=model, totals=tally.totals, case=facts)


def _label(suite_store: SuiteStore, key: str) -> RunLabel:
    """All of it travels but the note."""
    return run_labels(PageData(suite_store), [key])[key]
