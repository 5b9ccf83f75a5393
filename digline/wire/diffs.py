"""Two runs side by side."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import replace

from digline.core.analysis.diff import Answer, diff
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed
from digline.core.gate.case import Change
from digline.core.records.documents import Header, Run, Totals, Verdict
from digline.core.records.response import Settings
from digline.store.suite_store import SuiteStore
from digline.wire.comparisons import VerdictSide, side
from digline.wire.facts import MOST_ROWS, Facts, Page
from digline.wire.runs import require_baseline


class RunIdentity(Facts, frozen=True, kw_only=True):
    """One of the runs in a diff. `errors` counts the cases on which it erred."""

    suite: str
    key: str
    settings: Settings | None = None
    totals: Totals | None = None
    errors: int = 0


class CheckDiff(Facts, frozen=True, kw_only=True):
    """One check in a diff.

    The mean over the shared `cases`. `low` and `high` bound `after - before` at about 95%.
    """

    check: str
    outcome: Literal["worse", "better", "noise"]
    cases: int
    before: float
    after: float
    low: float | None = None
    high: float | None = None


class Move(Facts, frozen=True, kw_only=True):
    """A score that differs: an observation, which may well be noise."""

    id: str
    check: str
    before: VerdictSide
    after: VerdictSide
    unit: str | None = None


class DiffFacts(Facts, frozen=True, kw_only=True):
    """Two runs, tested both ways.

    `verdict` is about `run`, and `before` is `against`. `unpaired` verdicts were left out, and
    `notes` say why. `skipped_runs` are partial or quick, and so were not taken by default.
    """

    verdict: Answer
    exit_code: int
    run: RunIdentity
    against: RunIdentity
    checks: tuple[CheckDiff, ...]
    unpaired: int = 0
    notes: tuple[str, ...] = ()
    skipped_runs: tuple[str, ...] = ()
    total_moved: int
    moved: tuple[Move, ...]
    next_offset: int | None = None


def diff_stored(
    suite_store: SuiteStore,
    key: str,
    against: str | None,
    other_suite_store: SuiteStore | None,
    page: Page,
) -> DiffFacts:
    """`against` is a key, "latest" or "baseline", of `other_suite_store` if there is one."""
    run, other, skipped = _sides(suite_store, key, against, other_suite_store or suite_store)
    found = diff(run, other)
    moved, next_offset = page.of(found.moved)
    return DiffFacts(
        verdict=found.answer,
        exit_code=found.exit_code,
        run=_identity(found.run, len(found.gaps.erred[0])),
        against=_identity(found.other, len(found.gaps.erred[1])),
        checks=tuple(
            CheckDiff(
                check=each.check,
                outcome=each.outcome,
                cases=each.cases,
                before=each.before,
                after=each.after,
                low=each.low,
                high=each.high,
            )
            for each in found.checks
        ),
        unpaired=found.unpaired,
        notes=tuple(found.gaps.sentences(("this run", "the other run"))),
        skipped_runs=tuple(skipped[:MOST_ROWS]),
        total_moved=len(found.moved),
        moved=tuple(_move(id, change.before, change) for id, change in moved if change.before),
        next_offset=next_offset,
    )


def _sides(
    suite_store: SuiteStore, key: str, against: str | None, other_store: SuiteStore
) -> tuple[Run, Run, list[str]]:
    """The two runs, and the keys of the partial and quick ones that were passed over."""
    if against:
        other = require_baseline(other_store) if against == "baseline" else other_store.run(against)
        return suite_store.run(key), other, []
    skipped: list[str] = []
    run = _newest_whole(suite_store, None, skipped) if key == "latest" else suite_store.run(key)
    before = run.header.key if other_store == suite_store else None
    return run, _newest_whole(other_store, before, skipped), skipped


def _newest_whole(suite_store: SuiteStore, before: str | None, skipped: list[str]) -> Run:
    """The newest run with every case and every sample. `skipped` gains the keys of newer ones."""
    suite_store.run_file("latest")  # which refuses a suite that has no run at all
    for key in suite_store.run_keys():
        if before is None or key < before:
            run = suite_store.run(key)
            if not (run.header.quick or run.in_state("deselected", "pending")):
                return run
            skipped.append(key)
    when = f" before {before}" if before else ""
    if not skipped:
        raise UsageError(f"suite {suite_store.suite} has no run{when} to set beside it")
    raise UsageError(
        f"suite {suite_store.suite} has no whole run{when}, and a partial or quick one is used "
        f"only when it is named as the run or as what it is against: {listed(skipped)}"
    )


def _identity(header: Header, errors: int) -> RunIdentity:
    return RunIdentity(
        suite=header.suite,
        key=header.key,
        settings=header.settings,
        totals=header.totals,
        errors=errors,
    )


def _move(case_id: str, before: Verdict, change: Change) -> Move:
    """A diff rests on the planned samples alone."""
    old, new = (side(replace(each, confirmation=())) for each in (before, change.after))
    return Move(id=case_id, check=change.rule.name, before=old, after=new, unit=change.rule.unit)
