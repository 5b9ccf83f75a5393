"""Whether a check slipped a little across many cases."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from digline.core import permutation
from digline.core.gate import CaseComparison, Change
from digline.core.permutation import Stratum
from digline.core.verdicts import mean


class Drift(Struct, frozen=True):
    """A check's mean over the `cases` that both runs share.

    `low` and `high` bound `after - before` at about 95%, and `moved` has the cases that moved
    most that way, with their change.
    """

    check: str
    outcome: Literal["worse", "better", "noise"]
    cases: int
    before: float
    after: float
    low: float | None
    high: float | None
    moved: tuple[tuple[str, float], ...]


def pairs_by_check(cases: Iterable[CaseComparison]) -> dict[str, list[tuple[str, Change]]]:
    """The verdicts that have a score in both runs, with their case's id, by the check's name."""
    pairs: dict[str, list[tuple[str, Change]]] = {}
    for case in cases:
        if not case.result.canary and not case.result.band:
            for change in case.changes:
                if change.before and change.after.score is not None:
                    pairs.setdefault(change.rule.name, []).append((case.result.id, change))
    return pairs


def measure(
    check: str, pairs: Sequence[tuple[str, Change]], alpha: float, *, both_ways: bool = False
) -> Drift:
    """Test one check's planned samples. With `both_ways`, each direction gets half of `alpha`."""
    strata = [Stratum(c.before.scores, c.after.scores) for _, c in pairs if c.before]
    old, new = [mean(s.before) for s in strata], [mean(s.after) for s in strata]
    moves = [round(b - a, 6) for a, b in zip(old, new, strict=True)]
    shift = mean(moves)
    rising = shift > 0
    if rising:
        strata = [Stratum(s.after, s.before) for s in strata]
    real = (
        (both_ways or not rising)
        and abs(shift) > mean([change.rule.tolerance for _, change in pairs])
        and permutation.fell(strata, lambda total, _: total, alpha / 2 if both_ways else alpha)
    )
    margin = None
    if len(moves) > 1:
        variance = math.fsum((move - shift) ** 2 for move in moves) / (len(moves) - 1)
        margin = t_quantile(len(moves) - 1) * math.sqrt(variance / len(moves))
    along = [(id, m) for (id, _), m in zip(pairs, moves, strict=True) if m and (m > 0) == rising]
    return Drift(
        check,
        ("better" if rising else "worse") if real else "noise",
        len(pairs),
        mean(old),
        mean(new),
        None if margin is None else round(max(shift - margin, -1), 6),
        None if margin is None else round(min(shift + margin, 1), 6),
        tuple(sorted(along, key=lambda item: (-abs(item[1]), item[0]))[:3]),
    )


def t_quantile(freedom: int) -> float:
    """Student's t at 97.5%: from the table up to 4, then by a series in 1/freedom."""
    if freedom <= 4:
        return (12.706, 4.303, 3.182, 2.776)[freedom - 1]
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
