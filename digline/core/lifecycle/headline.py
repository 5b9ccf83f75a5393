"""What a comparison comes to, in the order in which every front end says it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from digline.core.basics.words import counted
from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import GRAVITY, ROWS, WORSE
from digline.core.gate.suite import GOT_WORSE, Comparison
from digline.core.stats.rank_sum import ranks_lower

_FALLS = ("worse", "unconfirmed", "doubtful")


class Headline(Struct, frozen=True):
    """The first thing said of a comparison.

    :param fell: In a suite that got worse, the id of every case that fell, from the gravest.
    :param sentence: As in "13 cases got worse". There is none when no case fell.
    :param counts: As in "13 fell (10 worse, 3 in a drift), 46 unchanged".
    """

    fell: tuple[str, ...]
    sentence: str | None
    counts: str


def headline_of(comparison: Comparison) -> Headline:
    """Count every case that fell, also those that could not have shown it alone."""
    fell: list[CaseComparison] = []
    if comparison.exit_code == GOT_WORSE:
        drifted = {id for id, _ in drifting_verdicts(comparison)}
        fell = [c for c in comparison.cases if c.outcome in _FALLS or _drifted(c, drifted)]
        fell.sort(key=lambda case: GRAVITY[case.outcome])
    ids = tuple(case.result.id for case in fell)
    sentence = f"{counted(len(ids), 'case')} got worse" if ids else None
    outcomes: Counter[str] = Counter(case.outcome for case in fell)
    if outcomes.keys() <= {"worse"}:
        return Headline(ids, sentence, counts_phrase(comparison.counts))
    alone: dict[str, int] = {name: n for name, n in outcomes.items() if name in _FALLS}
    together = len(fell) - sum(alone.values())
    lead = f"{len(fell):,} fell in a drift"
    if alone:
        kinds = counts_phrase(alone | ({"in a drift": together} if together else {}))
        lead = f"{len(fell):,} fell ({kinds})"
    rest = counts_phrase(Counter(comparison.counts) - outcomes)
    return Headline(ids, sentence, f"{lead}, {rest}" if rest else lead)


def _drifted(case: CaseComparison, drifted: set[str]) -> bool:
    return case.result.id in drifted and not case.red


def drifting_verdicts(comparison: Comparison) -> set[tuple[str, str]]:
    """The verdicts, as case and check, whose falls add up to a drift."""
    real = (drift for drift in comparison.drifts if drift.outcome == "worse")
    return {(id, drift.check) for drift in real for id, _ in drift.moved}


def counts_phrase(counts: Mapping[str, int]) -> str:
    """As in "1 worse, 1 known failure, 38 unchanged"."""
    words: dict[str, tuple[str, str]] = {name: (row.one, row.many) for name, row in ROWS.items()}
    return ", ".join(
        f"{number:,} {words.get(name, (name, name))[number != 1]}"
        for name, number in counts.items()
    )


def real_gains(comparison: Comparison, *, alone: bool = False) -> list[CaseComparison]:
    """The cases that are better by more than the luckiest of so many verdicts would be.

    :param alone: Only those that show it with no help from the rest of their check. Approving
        any other apart from the rest would keep the better of two draws.
    """
    rose = {effect.check for effect in comparison.net if effect.outcome == "better" and not alone}
    verdicts = sum(len(case.changes) for case in comparison.cases)
    alpha = comparison.run.rules.false_alarm / max(verdicts, 1)
    return [
        case
        for case in comparison.cases
        if case.outcome not in WORSE
        and any(
            change.outcome == "better" and (change.rule.name in rose or _is_clear(change, alpha))
            for change in case.changes
        )
    ]


def _is_clear(change: Change, alpha: float) -> bool:
    """With one sample there is no test, and from all failing to all passing none is needed."""
    before, after = change.before, change.after
    if before is None or not before.samples:
        return True
    turned = max(before.scores) < change.rule.threshold <= min(after.scores)
    return turned or ranks_lower(after.scores, before.scores, alpha)
