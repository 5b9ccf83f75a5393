"""Whether one verdict's drop is more than noise: an exact test with a fixed number of samples.

The test is Wilcoxon's rank-sum test with midranks, under its exact permutation distribution. On
scores that take two values it is Fisher's exact test.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

USUAL_CAP = 40
LARGEST_CAP = 100
MOST_SAMPLES = 100

# A graded dip of fewer standard errors than this is passed over. That spares the half of all
# unchanged verdicts that dip by chance, can only lower false alarms, and leaves it to drift.
_SMALL_DIP = 2.5


class SuspectState(NamedTuple):
    """Where a suspect stands. An open one needs at least `wanted` more samples."""

    state: Literal["confirmed", "cleared", "open"]
    wanted: int = 0


def verdict_budget(false_alarm: float, verdicts: int) -> float:
    """The false-alarm rate allowed to each verdict of a baseline."""
    return false_alarm / 2 / max(verdicts, 1)


def samples_needed(alpha: float) -> int:
    """The fewest samples with which a perfect baseline can confirm a collapse."""
    return next(k for k in range(2, MOST_SAMPLES) if _cap(k, k, alpha))


def cap(before: Sequence[float], alpha: float) -> int | None:
    """How many samples a suspect gets in all. None when no allowed number could confirm it."""
    return _cap(len(before), sum(score > 0 for score in before), alpha)


@lru_cache(maxsize=4096)
def _cap(samples: int, above_zero: int, alpha: float) -> int | None:
    ways = math.comb(samples, above_zero)
    sizes = range(USUAL_CAP, LARGEST_CAP + 1)
    return next((n for n in sizes if ways / math.comb(samples + n, above_zero) <= alpha), None)


def examine(
    before: Sequence[float], planned: Sequence[float], confirmation: Sequence[float], alpha: float
) -> SuspectState:
    """Test a suspect on the samples drawn so far.

    Sampling stops early only to clear a suspect, so the test keeps the size it has at the cap.
    """
    limit = cap(before, alpha)
    if limit is None:
        return SuspectState("cleared")
    drawn = [*planned, *confirmation][: max(limit, len(planned))]
    left = max(limit - len(drawn), 0)

    def within_reach(perfect: int) -> bool:
        return rank_p(before, drawn + [1.0] * perfect + [0.0] * (left - perfect)) <= alpha

    if (left and _is_small_dip(before, planned)) or not within_reach(0):
        return SuspectState("cleared")
    if not left:
        return SuspectState("confirmed")
    # This many are needed even if all turn out perfect, so they can be drawn at once.
    return SuspectState("open", next((n for n in range(1, left) if not within_reach(n)), left))


def _is_small_dip(before: Sequence[float], after: Sequence[float]) -> bool:
    if len({*before, *after}) <= 2:
        return False
    old, new = math.fsum(before) / len(before), math.fsum(after) / len(after)
    squares = math.fsum([(x - old) ** 2 for x in before] + [(x - new) ** 2 for x in after])
    variance = squares / (len(before) + len(after) - 2)
    return old - new < _SMALL_DIP * math.sqrt(variance * (1 / len(before) + 1 / len(after)))


def rank_p(before: Sequence[float], after: Sequence[float]) -> float:
    """The chance that `after` ranks this low or lower if both came from one distribution."""
    old, pooled = Counter(before), Counter([*before, *after])
    return _rank_p(tuple((pooled[value], old[value]) for value in sorted(pooled)))


@lru_cache(maxsize=4096)
def _rank_p(ties: tuple[tuple[int, int], ...]) -> float:
    """`ties` has, for each value from the lowest, its count in all and its count in `before`."""
    total, chosen = sum(size for size, _ in ties), sum(old for _, old in ties)
    if len(ties) <= 2:
        high, seen = ties[-1]
        tail = range(seen, min(high, chosen) + 1)
        ways = sum(math.comb(high, k) * math.comb(total - high, chosen - k) for k in tail)
        return ways / math.comb(total, chosen)

    import numpy as np

    # Ranks are counted from the top and doubled, so that midranks are whole and only sums up to
    # the observed one need a place in the table.
    ranks: list[int] = []
    observed = 0
    for size, old in reversed(ties):
        midrank = 2 * len(ranks) + size
        ranks += [midrank] * size
        observed += midrank * old
    subsets = np.zeros((chosen + 1, observed + 1))
    subsets[0, 0] = 1
    for rank in ranks:
        if rank <= observed:
            subsets[1:, rank:] += subsets[:-1, : observed + 1 - rank].copy()
    return min(float(subsets[chosen].sum()) / math.comb(total, chosen), 1.0)
