"""The two-way test of `diff`, case by case, in the shape in which pages show a comparison."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from digline.core.analysis.diff import Diff
from digline.core.analysis.run_changes import run_changes
from digline.core.basics.words import counted
from digline.core.gate.aggregates import AggregateChange, compare_aggregates
from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.drift import Drift
from digline.core.gate.outcomes import OUTCOMES, Outcome
from digline.core.gate.suite import Comparison
from digline.core.records.documents import Run


def as_comparison(found: Diff, run: Run, other: Run) -> Comparison:
    """Neither run is approved, so no threshold counts and nothing is a finding.

    A verdict is better or worse when it moved the way that its check did. Any other move is noise.
    """
    directions = {check.check: check.outcome for check in found.checks}
    cases = tuple(_case(case, directions) for case in found.cases)
    aggregates = tuple(map(_aggregate, compare_aggregates(run, other, found.cases, None)))
    notes = [*map(_sentence, found.checks), *_notes(found)]
    return Comparison(
        run=run.header,
        baseline=other.header,
        cases=cases,
        drifts=found.checks,
        aggregates=aggregates,
        rule_changes=(),
        findings=(),
        notes=tuple(notes),
        unguarded=(),
    )


def _case(case: CaseComparison, directions: Mapping[str, str]) -> CaseComparison:
    if case.outcome == "unchanged" and all(_move(change) == 0 for change in case.changes):
        return case
    changes = tuple(_change(change, directions.get(change.rule.name)) for change in case.changes)
    # A real move says more about a case than its other checks' noise.
    outcomes = {change.outcome for change in changes}
    if "better" in outcomes:
        outcomes.discard("noise")
    return CaseComparison(
        case.result, min(outcomes, key=OUTCOMES.index, default=case.outcome), changes
    )


def _move(change: Change) -> float | None:
    if change.before is None or change.before.score is None or change.after.score is None:
        return None
    return change.after.score - change.before.score


def _change(change: Change, direction: str | None) -> Change:
    """The test rests on the planned samples alone, so only those are shown."""
    move = _move(change)
    outcome: Outcome
    if move is None:
        outcome = "error" if change.after.score is None else "new"
    elif move == 0:
        outcome = "unchanged"
    else:
        outcome = "better" if move > 0 else "worse"
        outcome = outcome if outcome == direction else "noise"
    before = change.before and replace(change.before, confirmation=())
    return Change(change.rule, outcome, before, replace(change.after, confirmation=()))


def _aggregate(change: AggregateChange) -> AggregateChange:
    """An aggregate is shown, and not tested."""
    outcome: Outcome = "new" if change.before is None else "noise"
    if change.after.score is None:
        outcome = "error"
    elif change.before and change.before.score == change.after.score:
        outcome = "unchanged"
    return replace(change, outcome=outcome, gates=False)


def _sentence(check: Drift) -> str:
    cases = counted(check.cases, "case")
    if check.before == check.after:
        return f"{check.check} has the same mean over {cases}"
    sentence = f"{check.check} {100 * (check.after - check.before):+.1f} points over {cases}"
    if check.low is not None and check.high is not None and check.low != check.high:
        sentence += f" ({100 * check.low:+.1f} to {100 * check.high:+.1f})"
    return f"{sentence}: {'could be chance' if check.outcome == 'noise' else check.outcome}"


def _notes(found: Diff) -> Iterator[str]:
    if found.moved:
        rose = sum((_move(change) or 0) > 0 for _, change in found.moved)
        yield f"verdicts, by their scores alone: {rose:,} better, {len(found.moved) - rose:,} worse"
    if found.unpaired:
        yield f"left out, having no score in one of the runs: {counted(found.unpaired, 'verdict')}"
    if changes := run_changes(found.run, found.other, {}, {}):
        yield f"from the other run to this one: {'; '.join(changes)}"
    if found.run.projection:
        yield "projections cannot show file changes, case edits or reasons"
