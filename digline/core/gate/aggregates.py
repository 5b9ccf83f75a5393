"""Figures over a whole suite, and the gate on them."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.drift import steady_checks
from digline.core.gate.outcomes import Outcome
from digline.core.records.documents import (
    AggregateKind,
    AggregateResult,
    AggregateRule,
    CaseResult,
    CheckRule,
    Run,
    Verdict,
)
from digline.core.records.verdicts import status_of
from digline.core.stats import permutation
from digline.core.stats.permutation import Figure, Stratum

NEED_LABELS = frozenset({"precision", "recall", "accuracy", "f1"})


class AggregateChange(Struct, frozen=True):
    """An aggregate beside the baseline's. One that does not gate is only shown."""

    rule: AggregateRule
    outcome: Outcome
    before: AggregateResult | None
    after: AggregateResult
    gates: bool = True


class _Member(NamedTuple):
    """A verdict that an aggregate counts. A `fixed` one is the baseline's own, and no draw."""

    change: Change
    negative: bool
    fixed: bool


class _Row(NamedTuple):
    """What one case adds to an aggregate: a number from 0 to 1 a sample."""

    values: tuple[float, ...]
    negative: bool


def aggregates_of(run: Run) -> tuple[AggregateResult, ...]:
    """The run's aggregates. A baseline or a projection has no labels, and keeps the results."""
    if run.header.promoted_at or run.header.projection:
        return run.header.aggregates
    return _computed(run)


def with_aggregates(baseline: Run, labelled: Run | None) -> Run:
    """`baseline` with the aggregates of its entries, whichever runs those came from.

    Labels are case data, so the figures that need them take them from the same cases in the
    `labelled` run. Format 1, and a projection, have their results stored.
    """
    header = baseline.header
    stored = header.format == 1 or header.projection or not header.promoted_at
    if stored or not header.rules.aggregates:
        return baseline
    now = labelled.cases if labelled else {}
    cases = {
        id: replace(case, label=now[id].label)
        for id, case in baseline.cases.items()
        if id in now and now[id].digest == case.digest
    }
    by_label = {rule.name for rule in header.rules.aggregates if rule.kind in NEED_LABELS}
    results = [each for each in _computed(baseline) if each.check not in by_label]
    if by_label:
        results += (each for each in _computed(Run(header, cases)) if each.check in by_label)
    order = [rule.name for rule in header.rules.aggregates]
    known = sorted((r for r in results if r.score is not None), key=lambda r: order.index(r.check))
    return replace(baseline, header=replace(header, aggregates=tuple(known)))


def _computed(run: Run) -> tuple[AggregateResult, ...]:
    if not run.header.rules.aggregates:
        return ()
    verdicts: dict[str, list[tuple[CaseResult, CheckRule, Verdict]]] = {}
    for case in run.cases.values():
        if not case.canary and not case.band:
            for check, verdict in run.ruled(case):
                verdicts.setdefault(check.name, []).append((case, check, verdict))
    results = []
    for rule in run.header.rules.aggregates:
        rows: dict[str | None, list[_Row | None]] = {None: []}
        for case, check, verdict in verdicts.get(rule.over, ()):
            row = _Row(_values(rule, verdict.scores, check.threshold), _negative(case.label))
            for group in {None, case.group if rule.by_group else None}:
                rows.setdefault(group, []).append(None if verdict.score is None else row)
        for group in sorted(rows, key=lambda group: group or ""):
            counted = [row for row in rows[group] if row]
            score = _score(rule.kind, counted)
            status = "error" if score is None else status_of(score, rule.threshold)
            errors = len(rows[group]) - len(counted)
            results.append(AggregateResult(rule.name, status, score, len(counted), errors, group))
    return tuple(results)


def approved_aggregates(baseline: Run | None) -> dict[tuple[str, str | None], AggregateResult]:
    """The baseline's results, by their rule's digest and their group."""
    if baseline is None:
        return {}
    digests = {rule.name: rule.digest for rule in baseline.header.rules.aggregates}
    return {
        (digests[result.check], result.group): result
        for result in aggregates_of(baseline)
        if result.check in digests and result.score is not None
    }


def compare_aggregates(
    run: Run, baseline: Run | None, cases: Sequence[CaseComparison], alpha: float | None
) -> tuple[AggregateChange, ...]:
    """Gate each aggregate. `alpha` is each one's false-alarm rate, and None without sampling."""
    if not run.header.rules.aggregates:
        return ()
    rules = {rule.name: rule for rule in run.header.rules.aggregates}
    approved = approved_aggregates(baseline)
    whole = not run.in_state("deselected", "pending", "skipped")
    steady = steady_checks(cases)
    members = _members(cases, steady)
    if steady:
        run = Run(run.header, {case.result.id: _at_full_depth(case, steady) for case in cases})
    changes = []
    for after in aggregates_of(run):
        rule = rules[after.check]
        before = approved.get((rule.digest, after.group))
        blind = rule.kind in NEED_LABELS and run.header.projection is not None
        counted = members.get((rule.over, after.group), [])
        outcome = _outcome(rule, before, after, counted, alpha, blind)
        changes.append(AggregateChange(rule, outcome, before, after, whole and not after.errors))
    return tuple(changes)


def _at_full_depth(case: CaseComparison, steady: Collection[str]) -> CaseResult:
    """The case's result, in which a paired verdict of a `steady` check is the approved one.

    Its samples are the first few of that, and their mean would differ from it by chance.
    """
    verdicts = tuple(
        replace(each.before, check=each.after.check)
        if each.before and each.rule.name in steady and each.paired
        else each.after
        for each in (change.stored or change for change in case.changes)
    )
    return replace(case.result, verdicts=verdicts)


def _members(
    cases: Sequence[CaseComparison], steady: Collection[str]
) -> dict[tuple[str, str | None], list[_Member]]:
    """The scored verdicts, by check and group. None is all groups."""
    members: dict[tuple[str, str | None], list[_Member]] = {}
    for case in cases:
        result = case.result
        if result.canary or result.band:
            continue
        for change in case.changes:
            if change.after.score is not None:
                fixed = change.rule.name in steady and change.paired
                member = _Member(change, _negative(result.label), fixed)
                for group in {None, result.group}:
                    members.setdefault((change.rule.name, group), []).append(member)
    return members


def _outcome(
    rule: AggregateRule,
    before: AggregateResult | None,
    after: AggregateResult,
    members: list[_Member],
    alpha: float | None,
    blind: bool,
) -> Outcome:
    """`blind` means that the figure needs labels, which the members have lost to a projection."""
    if after.score is None:
        return "error"
    failed = after.status == "fail"
    if before is None or before.score is None:
        return "failing" if failed else "new"
    strata = []
    for change, negative, fixed in members:
        now = _values(rule, change.after.scores, change.rule.threshold)
        then = change.before and _values(rule, change.before.scores, change.rule.threshold)
        if fixed and then:
            then = now = (math.fsum(then) / len(then),)
        strata.append((Stratum(then or now, now, negative), change.before is not None))
    # An added case stands on both sides with today's scores, so that adding one is no drop.
    expected = before.score
    if not all(paired for _, paired in strata):
        if blind:
            return "unconfirmed"
        redone = _score(rule.kind, [_Row(s.before, s.negative) for s, _ in strata])
        expected = expected if redone is None else redone
    drop = round(expected - after.score, 6)
    flipped = failed and before.status == "pass"
    if not flipped and drop <= rule.tolerance:
        better = alpha is None and (-drop > rule.tolerance or before.status == "fail")
        return "known" if failed else "better" if better else "unchanged"
    if alpha is None or (flipped and expected < rule.threshold):
        return "worse"
    if blind:
        return "unconfirmed"
    shared = [stratum for stratum, paired in strata if paired]
    figure = _figure(rule.kind, len(shared), sum(stratum.negative for stratum in shared))
    return "worse" if permutation.fell(shared, figure, alpha) else "noise"


def _negative(label: str | None) -> bool:
    return label == "negative"


def _values(rule: AggregateRule, scores: Sequence[float], threshold: float) -> tuple[float, ...]:
    return tuple(scores if rule.kind == "mean" else (float(s >= threshold) for s in scores))


def _score(kind: AggregateKind, rows: Sequence[_Row]) -> float | None:
    """Each case weighs the same, and each of its samples counts as a share of it."""
    sums = [
        math.fsum(math.fsum(row.values) / len(row.values) for row in rows if row.negative == side)
        for side in (False, True)
    ]
    try:
        return float(round(_figure(kind, len(rows), sum(row.negative for row in rows))(*sums), 6))
    except ZeroDivisionError:
        return None


def _figure(kind: AggregateKind, cases: int, negatives: int) -> Figure:
    def figure(true_positives: Any, true_negatives: Any) -> Any:
        flagged = true_positives + (negatives - true_negatives)
        if kind == "precision":
            return true_positives / flagged
        if kind == "recall":
            return true_positives / (cases - negatives)
        if kind == "f1":
            return 2 * true_positives / (flagged + cases - negatives)
        return (true_positives + true_negatives) / cases

    return figure
