"""Compares two runs case by case, in both directions, for the page that shows a `diff`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from digline.core.analysis.diff import Diff
from digline.core.analysis.run_changes import run_changes
from digline.core.basics.words import counted
from digline.core.gate.aggregates import AggregateChange, compare_aggregates
from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.drift import Drift
from digline.core.gate.outcomes import Outcome
from digline.core.gate.suite import Comparison
from digline.core.records.documents import CaseResult, Run, Verdict

#: Which of its verdicts' outcomes a case gets.
_MOST_TELLING: tuple[Outcome, ...] = ("error", "worse", "better", "noise", "unchanged", "new")


def as_comparison(found: Diff, run: Run, other: Run) -> Comparison:
    """Neither run is approved, so no threshold counts and nothing is a finding.

    A verdict is better or worse when it moved the way that its check did. Any other move is noise.
    One that erred in either run is an "error", and one with no counterpart is "new". A case that
    is better in one check and worse in another has "moved". So the two ways round agree.
    """
    directions = {check.check: check.outcome for check in found.checks}
    erred = found.gaps.erred[1] - found.gaps.edited_cases
    cases = tuple(
        _case(case, directions, other.cases[case.result.id] if case.result.id in erred else None)
        for case in found.cases
    )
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


def _case(
    case: CaseComparison, directions: Mapping[str, str], erred: CaseResult | None
) -> CaseComparison:
    """`erred` is the same case in the other run, if it had an error there."""
    if case.outcome == "unchanged" and all(_move(change) == 0 for change in case.changes):
        return case
    errors = {each.check: each for each in (erred.verdicts if erred else ()) if each.score is None}
    changes = tuple(
        _change(change, directions.get(change.rule.name), errors.get(change.rule.name))
        for change in case.changes
    )
    outcomes = {change.outcome for change in changes}
    if {"better", "worse"} <= outcomes:
        return CaseComparison(case.result, "moved", changes)
    outcome = next((each for each in _MOST_TELLING if each in outcomes), case.outcome)
    return CaseComparison(case.result, outcome, changes)


def _move(change: Change) -> float | None:
    if change.before is None or change.before.score is None or change.after.score is None:
        return None
    return change.after.score - change.before.score


def _change(change: Change, direction: str | None, other_error: Verdict | None) -> Change:
    """The test rests on the planned samples alone, so only those are shown."""
    move = _move(change)
    outcome: Outcome
    if move is None:
        outcome = "error" if change.after.score is None or other_error else "new"
    elif move == 0:
        outcome = "unchanged"
    else:
        outcome = "better" if move > 0 else "worse"
        outcome = outcome if outcome == direction else "noise"
    before = replace(change.before, confirmation=()) if change.before else other_error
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
    yield from found.gaps.sentences(("this run", "the other run"))
    if changes := run_changes(found.run, found.other, {}, {}):
        yield f"from the other run to this one: {'; '.join(changes)}"
    if found.run.projection:
        yield "projections cannot show file changes, case edits or reasons"
