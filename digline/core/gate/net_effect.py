"""What a change did on the whole: a real gain, or gains and losses together. It fails no run."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.gate.case import CaseComparison
from digline.core.gate.drift import Drift, VerdictPair, drift_sentence, measure


def net_effects(
    by_check: dict[str, list[VerdictPair]], slips: Sequence[Drift], alpha: float
) -> tuple[Drift, ...]:
    """The checks whose move is worth saying, each over all its cases, the broken ones too.

    Those are the checks that rose by more than noise, at a rate of `alpha` each. When the run has
    both losses and gains, they are also those that have either.
    """
    slipped = {slip.check: slip for slip in slips if slip.outcome == "worse"}
    outcomes = {check: {pair.change.outcome for pair in pairs} for check, pairs in by_check.items()}
    red = {check for check in by_check if "worse" in outcomes[check] or check in slipped}
    better = {check for check in by_check if "better" in outcomes[check]}
    both_sides = bool(red) and (
        bool(better) or any(_rose(pair) for check in red for pair in by_check[check])
    )
    effects = []
    for check, pairs in by_check.items():
        # A slip that was measured over every case is the net effect already.
        said = check in slipped and slipped[check].cases == len(pairs)
        wanted = (check in slipped or (both_sides and check in red | better)) and not said
        if wanted or any(map(_rose, pairs)):
            effect = measure(check, pairs, rise=alpha)
            if wanted or effect.outcome == "better":
                effects.append(effect)
    return tuple(effects)


def _rose(pair: VerdictPair) -> bool:
    return pair.move > pair.change.rule.tolerance


def with_gains(
    cases: Sequence[CaseComparison], effects: Sequence[Drift]
) -> tuple[CaseComparison, ...]:
    """`cases`, in which those behind a real rise are better, though none could show it alone."""
    gains = {
        (id, effect.check): move
        for effect in effects
        if effect.outcome == "better"
        for id, move in effect.moved
    }
    ids = {id for id, _ in gains}
    return tuple(_with_gains(case, gains) if case.result.id in ids else case for case in cases)


def _with_gains(case: CaseComparison, gains: dict[tuple[str, str], float]) -> CaseComparison:
    changes = tuple(
        replace(change, outcome="better")
        if change.outcome == "unchanged"
        and gains.get((case.result.id, change.rule.name), 0) > change.rule.tolerance
        else change
        for change in case.changes
    )
    gained = case.outcome in ("unchanged", "new") and changes != case.changes
    return CaseComparison(case.result, "better" if gained else case.outcome, changes)


def net_sentence(effect: Drift) -> str:
    if effect.outcome == "better":
        return f"{drift_sentence(effect)}; nothing guards this gain until a run is promoted"
    return f"net effect: {drift_sentence(effect)}"
