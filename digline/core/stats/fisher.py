"""The limits at which a drop in a pass-or-fail verdict is confirmed.

A verdict is *mixed* when its approved samples differ. Its limits are those of Fisher's test, at the
largest level that keeps, at every pass rate p,

    P(confirmed | p)  <=  share * P(mixed | p)

A verdict that all but always passes is seldom mixed, and cannot raise a false alarm either.
`digline.core.stats.alarm_budget` chooses the shares so that they add up.

What those limits leave of the bound goes to confirming an outright break with fewer samples. So
stopping early costs no power.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

USUAL_CAP = 40
LARGEST_CAP = 100
#: No fewer failures in a row confirm a break, however deep the baseline.
OUTRIGHT_CAP = 15

_HIGHEST_LEVEL = 0.5
_HALVINGS = 24
_RATES = 1000


class Limit(NamedTuple):
    """A drop is confirmed when no more than `passes` of `samples` pass."""

    passes: int
    samples: int


#: By the number of approved samples that passed. None where no drop can be confirmed.
Limits = Sequence[Limit | None]


@lru_cache(maxsize=4096)
def cap(depth: int, above_zero: int, level: float, least: int = USUAL_CAP) -> int | None:
    """The fewest samples, from `least`, that confirm a fall to zero. None when none allowed do."""
    ways = math.comb(depth, above_zero)
    sizes = range(least, LARGEST_CAP + 1)
    return next((n for n in sizes if ways / math.comb(depth + n, above_zero) <= level), None)


@lru_cache(maxsize=4096)
def widest_limits(depth: int, least: int, level: float, share: float) -> Limits:
    """The limits for a verdict with `depth` approved samples.

    :param least: The fewest samples that a suspect gets.
    :param level: The lowest level to use. It is the verdict's even part of the budget.
    """
    low, high = level, _HIGHEST_LEVEL
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        if _keeps_the_bound(limits_at(depth, least, middle), share):
            low = middle
        else:
            high = middle
    return limits_at(depth, least, low)


@lru_cache(maxsize=4096)
def outright_caps(depth: int, least: int, level: float, share: float) -> Sequence[int | None]:
    """How many failures with no pass confirm a break, by the approved samples that passed.

    The steadiest verdicts are served first, from the slack that `widest_limits` leaves. None
    where that does not suffice to stop before the limit.
    """
    limits, approved = widest_limits(depth, least, level, share), _binomial(depth)
    confirmed, bound = _chance_confirmed(limits), share * _chance_mixed(depth)
    # Limits that rest on the even part of the budget are held to that instead.
    slack = (bound if (confirmed <= bound).all() else level) - confirmed
    caps: list[int | None] = [None] * (depth + 1)
    fewest = OUTRIGHT_CAP
    for passes in range(depth, 0, -1):
        limit = limits[passes]
        if limit is None or not (found := _fewest_failures(limit, approved[passes], slack, fewest)):
            break
        caps[passes] = fewest = found
        slack = slack - approved[passes] * _only_outright(limit, found)
    return tuple(caps)


def _fewest_failures(limit: Limit, chance: Any, slack: Any, least: int) -> int | None:
    """The fewest failures, from `least`, at which stopping adds no more alarms than `slack`."""

    def fits(failures: int) -> bool:
        return bool((chance * _only_outright(limit, failures) <= slack).all())

    sizes = range(least, limit.samples)
    place = 0 if fits(least) else bisect_left(sizes, True, key=fits)
    return sizes[place] if place < len(sizes) else None


def _only_outright(limit: Limit, failures: int) -> Any:
    """The chance of beginning with so many `failures`, and then passing too often for `limit`."""
    rest = max(limit.samples - failures, 0)
    beyond = 1 - _at_most(Limit(min(limit.passes, rest), rest))
    return _at_most(Limit(0, failures)) * beyond.clip(0) * (rest > limit.passes)


def limits_at(depth: int, least: int, level: float) -> Limits:
    """The limits of Fisher's test at `level`."""
    limits: list[Limit | None] = []
    for approved, p_values in enumerate(_fisher(depth, least)):
        if significant := bisect_right(p_values, level):
            limits.append(Limit(significant - 1, least))
        else:
            more = cap(depth, approved, level, least)
            limits.append(Limit(0, more) if more else None)
    return tuple(limits)


@lru_cache(maxsize=64)
def _fisher(depth: int, samples: int) -> list[list[float]]:
    """The one-sided p-values, by the passes among the approved samples and among the new ones."""
    table = [[0.0] * (samples + 1) for _ in range(depth + 1)]
    for old in range(depth, -1, -1):
        for new in range(samples + 1):
            ways = math.comb(depth, old) * math.comb(samples, new)
            more_extreme = table[old + 1][new - 1] if old < depth and new else 0.0
            table[old][new] = ways / math.comb(depth + samples, old + new) + more_extreme
    return table


def _keeps_the_bound(limits: Limits, share: float) -> bool:
    return bool((_chance_confirmed(limits) <= share * _chance_mixed(len(limits) - 1)).all())


def _chance_confirmed(limits: Limits) -> Any:
    """The chance of a false alarm, at each pass rate of the grid."""
    approved = _binomial(len(limits) - 1)
    rows = zip(approved, limits, strict=True)
    return sum((chance * _at_most(limit) for chance, limit in rows if limit), 0 * approved[0])


def _chance_mixed(depth: int) -> Any:
    return _binomial(depth)[1:-1].sum(axis=0)


@lru_cache(maxsize=256)
def _at_most(limit: Limit) -> Any:
    """The chance of a result within `limit`, at each pass rate of the grid."""
    return _binomial(limit.samples, limit.passes).sum(axis=0)


@lru_cache(maxsize=16)
def _binomial(samples: int, most: int | None = None) -> Any:
    """The chance of each number of passes up to `most`, at each pass rate of the grid."""
    import numpy as np

    rate = np.arange(1, _RATES) / _RATES
    last = samples if most is None else most
    counts = [(k, float(math.comb(samples, k))) for k in range(last + 1)]
    return np.array([ways * rate**k * (1 - rate) ** (samples - k) for k, ways in counts])
