"""Whether one verdict's drop is more than noise: an exact test with a fixed number of samples.

Sampling stops early to clear a suspect, which can only lower false alarms, and to confirm an
outright break, which `fisher.outright_caps` allows for.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, NamedTuple

from digline.core.stats import fisher
from digline.core.stats.alarm_budget import PASS_OR_FAIL, Allowance
from digline.core.stats.fisher import Limit
from digline.core.stats.rank_sum import ranks_lower

MOST_SAMPLES = 100

#: The depth of a baseline that sees a case go wrong half of the time.
DEEP = 20

# A graded dip of fewer standard errors than this is passed over. That spares the half of all
# unchanged verdicts that dip by chance, can only lower false alarms, and leaves it to drift.
_SMALL_DIP = 2.5

# A suspect is cleared once its samples are this much likelier at the approved rate than at the
# limit's: Wald's sequential test, with only the boundary that clears.
_CLEARING_ODDS = 20

_LARGE_DROP = 0.4


class SuspectState(NamedTuple):
    """Where a suspect stands. An open one needs at least `wanted` more samples."""

    state: Literal["confirmed", "cleared", "open"]
    wanted: int = 0


def samples_needed(level: float) -> int:
    """The fewest samples with which a perfect baseline can confirm a collapse."""
    return next(k for k in range(2, MOST_SAMPLES) if fisher.cap(k, k, level))


def is_guarded(before: Sequence[float], allowance: Allowance) -> bool:
    """Whether any drop from these approved scores could be confirmed."""
    if _cap(before, allowance.level):
        return True
    return allowance.share is not None and limit_of(before, allowance) is not None


def limit_of(before: Sequence[float], allowance: Allowance, planned: int = 1) -> Limit | None:
    """The limit of a pass-or-fail verdict. None when no allowed number of samples confirms one."""
    least = max(fisher.USUAL_CAP, planned)
    table = fisher.widest_limits(len(before), least, allowance.level, allowance.share or 0.0)
    return table[int(sum(before))]


def outright_cap(before: Sequence[float], allowance: Allowance, planned: int = 1) -> int | None:
    """How many failures with no pass confirm a pass-or-fail verdict before its limit does."""
    least = max(fisher.USUAL_CAP, planned)
    caps = fisher.outright_caps(len(before), least, allowance.level, allowance.share or 0.0)
    return caps[int(sum(before))]


def examine(
    before: Sequence[float],
    planned: Sequence[float],
    confirmation: Sequence[float],
    allowance: Allowance,
) -> SuspectState:
    """Test a suspect on the samples drawn so far."""
    drawn = [*planned, *confirmation]
    if allowance.share is None or not PASS_OR_FAIL.issuperset(drawn):
        return _examine_ranks(before, planned, drawn, allowance.level)
    usual = _examine_passes(before, drawn, limit_of(before, allowance, len(planned)))
    if usual.state != "open" or any(drawn):
        return usual
    if (cap := outright_cap(before, allowance, len(planned))) is None:
        return usual
    if len(drawn) >= cap:
        return SuspectState("confirmed")
    return SuspectState("open", min(usual.wanted, cap - len(drawn)))


def _examine_passes(
    before: Sequence[float], drawn: Sequence[float], limit: Limit | None
) -> SuspectState:
    if limit is None:
        return SuspectState("cleared")
    drawn = drawn[: limit.samples]
    passes, left = int(sum(drawn)), limit.samples - len(drawn)
    failures = len(drawn) - passes
    approved_rate, limit_rate = (
        (sum(before) + 0.5) / (len(before) + 1),
        limit.passes / limit.samples,
    )

    def cleared_by(more_passes: int) -> bool:
        if passes + more_passes > limit.passes:
            return True
        as_approved = approved_rate ** (passes + more_passes) * (1 - approved_rate) ** failures
        at_the_limit = limit_rate ** (passes + more_passes) * (1 - limit_rate) ** failures
        return as_approved >= _CLEARING_ODDS * at_the_limit

    if cleared_by(0):
        return SuspectState("cleared")
    if not left:
        return SuspectState("confirmed")
    # This many are needed even if all of them pass, so they can be drawn at once.
    return SuspectState("open", next((n for n in range(1, left) if cleared_by(n)), left))


def _examine_ranks(
    before: Sequence[float], planned: Sequence[float], drawn: list[float], level: float
) -> SuspectState:
    cap = _cap(before, level)
    if cap is None:
        return SuspectState("cleared")
    drawn = drawn[: max(cap, len(planned))]
    left = max(cap - len(drawn), 0)

    def cleared_by(perfect: int) -> bool:
        return not ranks_lower(before, drawn + [1.0] * perfect + [0.0] * (left - perfect), level)

    if (left and _is_small_dip(before, planned)) or cleared_by(0):
        return SuspectState("cleared")
    if not left:
        return SuspectState("confirmed")
    return SuspectState("open", bisect_left(range(left), True, lo=1, key=cleared_by))


def _cap(before: Sequence[float], level: float) -> int | None:
    return fisher.cap(len(before), sum(score > 0 for score in before), level)


def _is_small_dip(before: Sequence[float], after: Sequence[float]) -> bool:
    if len({*before, *after}) <= 2:
        return False
    old, new = math.fsum(before) / len(before), math.fsum(after) / len(after)
    squares = math.fsum([(x - old) ** 2 for x in before] + [(x - new) ** 2 for x in after])
    variance = squares / (len(before) + len(after) - 2)
    return old - new < _SMALL_DIP * math.sqrt(variance * (1 / len(before) + 1 / len(after)))


def is_doubtful(before: Sequence[float], drawn: Sequence[float], allowance: Allowance) -> bool:
    """Whether a drop that was not confirmed is too large to be called noise.

    It is when the score fell by 0.4 or more, and the fall would stand out beside a deep baseline
    with the same scores. Where no drop could be confirmed at all, its size alone decides.
    """
    drop = math.fsum(before) / len(before) - math.fsum(drawn) / len(drawn)
    if round(drop, 6) < _LARGE_DROP:
        return False
    if len(drawn) > 1 and not is_guarded(before, allowance):
        return True
    return ranks_lower(list(before) * math.ceil(DEEP / len(before)), drawn, 0.05)
