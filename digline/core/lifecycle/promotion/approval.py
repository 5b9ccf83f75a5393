"""Which verdicts a promotion replaces, and which falls it may approve.

In a sampled suite the approved scores stay until something real happens. Taking each new draw
would let chance, and steps within the tolerance, lower the bar a little at every promotion.
"""

from __future__ import annotations

from collections.abc import Collection

from digline.core.gate.case import Change
from digline.core.gate.outcomes import WORSE
from digline.core.gate.suite import Comparison
from digline.core.lifecycle.headline import real_gains
from digline.core.records.documents import CaseResult, CheckRule, Run, Verdict
from digline.core.records.verdicts import status_of
from digline.core.stats.rank_sum import ranks_lower

#: A difference that was never tested counts as real when chance gives it this rarely.
_CHANCE = 0.05


def replaced_verdicts(
    comparison: Comparison, baseline: Run | None, moved: Collection[str] = ()
) -> set[tuple[str, str]]:
    """The verdicts, as case and check, that promoting the compared run puts into the baseline.

    :param moved: More checks to treat as having moved across the suite.
    """
    moved = {*moved, *moved_checks(comparison), *_rejudged_checks(comparison)}
    gains = {case.result.id for case in real_gains(comparison)}
    replaced = set()
    for case in comparison.cases:
        entry = baseline.cases.get(case.result.id) if baseline else None
        other_model = entry is not None and _has_other_model(entry, case.result, comparison)
        gained = case.result.id in gains or case.outcome in WORSE
        for change in case.changes:
            name = change.rule.name
            if (
                is_accepted_fall(change)
                or (gained and change.outcome == "better")
                or _is_outdated(change.stored or change, banded=case.result.band is not None)
                or ((other_model or name in moved) and _is_another_result(change.stored or change))
            ):
                replaced.add((case.result.id, name))
    return replaced


def moved_checks(comparison: Comparison) -> set[str]:
    """The checks that really moved across the suite, either way, or whose aggregate did.

    All their verdicts are replaced. Replacing only those that rose would keep the better of two
    draws, which the same application then fails to reach.
    """
    if comparison.errored_samples and comparison.errored_samples.rose:
        return {change.rule.name for case in comparison.cases for change in case.changes}
    sampled = comparison.run.samples > 1
    drifts = (*comparison.drifts, *(comparison.net if sampled else ()))
    return {
        *(drift.check for drift in drifts if drift.outcome != "noise"),
        *(
            c.rule.over
            for c in comparison.aggregates
            if sampled and c.gates and c.outcome == "worse"
        ),
    }


def _rejudged_checks(comparison: Comparison) -> set[str]:
    """The checks whose judge has other settings than it had."""
    old = comparison.baseline.rules.checks if comparison.baseline else ()
    judges = {rule.digest: rule.judge for rule in old if rule.judge}
    rules = comparison.run.rules.checks
    return {rule.name for rule in rules if judges.get(rule.digest, rule.judge) != rule.judge}


def _has_other_model(entry: CaseResult, case: CaseResult, comparison: Comparison) -> bool:
    """Whether the model or its settings changed, as far as both sides know them."""
    settings = (entry.origin and entry.origin.settings, comparison.run.settings)
    models = (entry.per_call and entry.per_call.models, case.per_call and case.per_call.models)
    return any(then and now and then != now for then, now in (settings, models))


def is_accepted_fall(change: Change) -> bool:
    """Whether a promotion takes this verdict as worse. Noise and doubts keep the approved scores.

    A run that is red anyway leaves suspects unconfirmed. Their planned samples then decide.
    """
    before, after = change.before, change.after
    if before is None:
        return False
    if change.outcome == "unconfirmed":
        return ranks_lower(before.scores, after.scores, _CHANCE)
    return change.outcome in WORSE


def _is_another_result(change: Change) -> bool:
    """Whether there is anything to replace: other scores, and not just fewer of the same."""
    before, after = change.before, change.after
    return not change.as_before and (
        before is None or (before.scores, before.errors) != (after.scores, after.errors)
    )


def _is_outdated(change: Change, *, banded: bool) -> bool:
    """Whether the approved verdict cannot stand for this one, whatever the noise tests found."""
    before, after, rule = change.before, change.after, change.rule
    if before is None or _depth(after) > _depth(before):
        return True
    if not banded and before.status != _status_under(rule, before):
        return True
    if not before.samples:
        return not _is_jitter(before, after, rule.tolerance)
    if before.declined or after.declined:
        then, now = _refusals(before), _refusals(after)
        return ranks_lower(then, now, _CHANCE) or ranks_lower(now, then, _CHANCE)
    return False


def _depth(verdict: Verdict) -> int:
    return len(verdict.scores) + verdict.errors


def _status_under(rule: CheckRule, verdict: Verdict) -> str:
    return status_of(min(verdict.scores) if rule.strict else verdict.score or 0.0, rule.threshold)


def _refusals(verdict: Verdict) -> list[float]:
    return [float(place in verdict.declined) for place in range(len(verdict.scores))]


def _is_jitter(before: Verdict, after: Verdict, tolerance: float) -> bool:
    """With one sample, a score within the tolerance neither churns the file nor lowers the bar."""
    return (before.status, _refusals(before)) == (after.status, _refusals(after)) and round(
        abs((before.score or 0.0) - (after.score or 0.0)), 6
    ) <= tolerance
