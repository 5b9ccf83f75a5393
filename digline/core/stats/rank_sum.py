"""Wilcoxon's rank-sum test with midranks, under its exact permutation distribution.

On scores that take two values it is Fisher's exact test.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

# The work of counting every deal grows with the fourth power of the samples. Beyond this many
# pairs of samples, ranks are rounded to `_BANDS` bands. The bands follow from the pooled scores
# alone, so the test is still exact, and it keeps over 99% of its efficiency.
_MOST_PAIRS = 1000
_BANDS = 16

#: For each score from the highest, how often it occurs in all, and how often in `before`.
_Ties = tuple[tuple[int, int], ...]


def ranks_lower(before: Sequence[float], after: Sequence[float], alpha: float) -> bool:
    """Whether `after` is lower than `before`, at a false-alarm rate of `alpha` at most."""
    ties = _ties(before, after)
    many = len(ties) > 2 and len(before) * len(after) > _MOST_PAIRS
    if many and _rough_p(ties) > max(2 * alpha, 0.05):
        return False
    return _exact_p(ties) <= alpha


def rank_p(before: Sequence[float], after: Sequence[float]) -> float:
    """The chance that `after` ranks this low or lower if both came from one distribution."""
    return _exact_p(_ties(before, after))


def _ties(before: Sequence[float], after: Sequence[float]) -> _Ties:
    old, pooled = Counter(before), Counter([*before, *after])
    return tuple((pooled[score], old[score]) for score in sorted(pooled, reverse=True))


def _ranks(ties: _Ties, banded: bool) -> tuple[list[int], int]:
    """Every sample's rank, and the sum of those of `before`.

    Ranks are counted from the top and doubled, so that midranks are whole and only sums up to the
    observed one need a place in a table.
    """
    total = sum(size for size, _ in ties)
    ranks: list[int] = []
    observed = 0
    for size, old in ties:
        rank = 2 * len(ranks) + size
        if banded:
            rank = rank * _BANDS // (2 * total)
        ranks += [rank] * size
        observed += rank * old
    return ranks, observed


def _rough_p(ties: _Ties) -> float:
    """The normal approximation. It only ever spares the counting of a hopeless test."""
    ranks, observed = _ranks(ties, banded=False)
    total, chosen = len(ranks), sum(old for _, old in ties)
    squares = sum((rank - total) ** 2 for rank in ranks)
    variance = squares * chosen * (total - chosen) / (total * (total - 1))
    return NormalDist(chosen * total, math.sqrt(variance)).cdf(observed)


@lru_cache(maxsize=4096)
def _exact_p(ties: _Ties) -> float:
    total, chosen = sum(size for size, _ in ties), sum(old for _, old in ties)
    if len(ties) <= 2:
        high, seen = ties[0]
        tail = range(seen, min(high, chosen) + 1)
        ways = sum(math.comb(high, k) * math.comb(total - high, chosen - k) for k in tail)
        return ways / math.comb(total, chosen)

    import numpy as np

    ranks, observed = _ranks(ties, banded=chosen * (total - chosen) > _MOST_PAIRS)
    # subsets[k, s] counts the ways to choose k of the ranks so far with the sum s.
    subsets = np.zeros((chosen + 1, observed + 1))
    subsets[0, 0] = 1
    for place, rank in enumerate(ranks):
        if rank > observed:
            break
        # Only these sizes have been reached, and can still grow to `chosen`.
        low, high = max(chosen - (total - place), 0), min(place + 1, chosen)
        subsets[low + 1 : high + 1, rank:] += subsets[low:high, : observed + 1 - rank].copy()
    return min(float(subsets[chosen].sum()) / math.comb(total, chosen), 1.0)
