"""95% intervals for a share and for a mean score. Both stay between 0 and 1."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from digline.core.records.verdicts import mean

_Z = statistics.NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A figure and its interval."""

    value: float
    low: float
    high: float


def share(count: int, total: int) -> Estimate:
    """`count` of `total`, with Wilson's score interval."""
    return _wilson(count / total, total, _Z)


def mean_score(scores: Sequence[float]) -> Estimate:
    """The mean of one score a case, and where it would lie over many more cases like these.

    The interval is Wilson's, for the number of passes and failures whose mean varies as much as
    this one does. Scores that are all 0 or all 1 count as that many failures or passes.
    """
    value, cases = mean(scores), len(scores)
    if cases == 1 or value in (0, 1):
        return _wilson(value, cases, _Z)
    variance = math.fsum((score - value) ** 2 for score in scores) / (cases - 1)
    if variance < 1e-12:
        return Estimate(value, value, value)
    return _wilson(value, cases * value * (1 - value) / variance, t_quantile(cases - 1))


def _wilson(value: float, total: float, quantile: float) -> Estimate:
    weight = quantile**2 / total
    centre = (value + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
    low, high = max(centre - margin, 0.0), min(centre + margin, 1.0)
    return Estimate(round(value, 6), round(low, 6), round(high, 6))


def t_quantile(freedom: int) -> float:
    """Student's t at 97.5%: from the table up to 4, then by a series in 1/freedom."""
    if freedom <= 4:
        return (12.706, 4.303, 3.182, 2.776)[freedom - 1]
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
