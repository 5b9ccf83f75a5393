"""A seeded permutation test, stratified by case, for a figure that is computed over many cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

_CELLS_AT_ONCE = 2_000_000

# A small false-alarm rate takes many random deals, and a suite with many groups or checks has both
# a small rate and many tests. From this many on, all deals are counted where that is less work.
_MANY_DEALS = 10_000
_MOST_COUNTED_SAMPLES = 40
_STEPS = 64


class Stratum(NamedTuple):
    """One case's scores in two runs. Cases are summed in two classes, by `negative`."""

    before: tuple[float, ...]
    after: tuple[float, ...]
    negative: bool = False


#: Takes the sums of the cases' mean scores in the two classes, as numbers or as arrays.
Figure = Callable[[Any, Any], Any]

#: The number of samples before and after, and the class. Cases of one shape are dealt together.
_Shape = tuple[int, int, bool]


def fell(strata: Sequence[Stratum], figure: Figure, alpha: float) -> bool:
    """Whether `figure` is lower after than before, at a false-alarm rate of `alpha` at most.

    Each case's scores are dealt anew between the runs. Neither the order nor the names of the cases
    matter.
    """
    import numpy as np

    constant, observed = np.zeros((2, 2)), np.zeros((2, 2))  # [before or after, class]
    varying: dict[_Shape, list[Stratum]] = {}
    for stratum in sorted(strata):
        before, after, negative = stratum
        means = math.fsum(before) / len(before), math.fsum(after) / len(after)
        observed[:, int(negative)] += means
        if len({*before, *after}) == 1:
            constant[:, int(negative)] += means
        else:
            varying.setdefault((len(before), len(after), negative), []).append(stratum)

    def change(sums: Any) -> Any:
        with np.errstate(all="ignore"):
            return figure(*sums[1]) - figure(*sums[0])

    seen = change(observed)
    if not varying or not seen < 0:
        return False
    deals = max(4000, math.ceil(20 / alpha))
    if deals >= _MANY_DEALS and (p := _counted_p(varying, constant, change, deals)) is not None:
        return p <= alpha
    return _is_rare_among_random_deals(varying, constant, change, seen, deals, alpha)


def _is_rare_among_random_deals(
    varying: dict[_Shape, list[Stratum]],
    constant: Any,
    change: Callable[[Any], Any],
    seen: float,
    deals: int,
    alpha: float,
) -> bool:
    """The p-value counts the observed deal among the random ones (Phipson and Smyth, 2010).

    Dealing stops once it is sure to exceed `alpha`.
    """
    import numpy as np

    tables = [
        (shape, np.array(sorted(sorted(each.before + each.after) for each in strata)))
        for shape, strata in sorted(varying.items())
    ]
    random = np.random.default_rng(0)
    most = max(1, _CELLS_AT_ONCE // sum(table.size for _, table in tables))
    done = as_low = 0
    while done < deals:
        batch = min(max(done, 128), most, deals - done)
        sums = np.repeat(constant[:, :, None], batch, axis=2)
        for (old, _, negative), table in tables:
            dealt = random.permuted(np.broadcast_to(table, (batch, *table.shape)), axis=2)
            slots = dealt.sum(axis=1)
            sums[0, int(negative)] += slots[:, :old].mean(axis=1)
            sums[1, int(negative)] += slots[:, old:].mean(axis=1)
        # A deal on which the figure is undefined counts against the alarm.
        as_low += int(np.count_nonzero(~(change(sums) > seen + 1e-9)))
        done += batch
        if as_low + 1 > alpha * (deals + 1):
            return False
    return True


def _counted_p(
    varying: dict[_Shape, list[Stratum]], constant: Any, change: Callable[[Any], Any], most: int
) -> float | None:
    """The p-value over all deals, or None when they have more than `most` outcomes.

    A score is taken as a whole number of steps above its case's lowest. That rounds graded scores
    alike on both sides, so the test stays exact. The figure then depends only on how many steps the
    cases of each shape deal to `after`, and each such total is one axis of an array.
    """
    import numpy as np

    pools = [each.before + each.after for strata in varying.values() for each in strata]
    if all(set(pool) == {0, 1} for pool in pools):
        step = 1.0
    else:
        step = max(max(pool) - min(pool) for pool in pools) / _STEPS
    stepped = {shape: [_in_steps(s, step) for s in strata] for shape, strata in varying.items()}
    outcomes = math.prod(
        1 + sum(sum(steps[-new:]) for _, steps, _ in cases)
        for (_, new, _), cases in stepped.items()
    )
    if outcomes > most or max(map(len, pools)) > _MOST_COUNTED_SAMPLES:
        return None

    sums, chances, observed = constant.tolist(), np.ones(()), []
    for axis, ((old, new, negative), cases) in enumerate(stepped.items()):
        law = np.ones(1)
        for _, steps, _ in cases:
            law = np.convolve(law, _law_of_a_deal(steps, new))
        chances = np.multiply.outer(chances, law)
        observed.append(sum(dealt for _, _, dealt in cases))
        to_after = np.arange(len(law)).reshape((-1,) + (1,) * (len(stepped) - axis - 1))
        to_before = sum(sum(steps) for _, steps, _ in cases) - to_after
        lowest = math.fsum(low for low, _, _ in cases)
        sums[0][negative] = sums[0][negative] + lowest + step * to_before / old
        sums[1][negative] = sums[1][negative] + lowest + step * to_after / new
    changes = np.broadcast_to(change([list(map(np.asarray, side)) for side in sums]), chances.shape)
    return float(chances[~(changes > changes[tuple(observed)] + 1e-9)].sum())


def _in_steps(stratum: Stratum, step: float) -> tuple[float, tuple[int, ...], int]:
    """The case's lowest score, every score's steps above it in order, and those in `after`."""
    lowest = min(stratum.before + stratum.after)
    before, after = (
        [round((s - lowest) / step) for s in side] for side in (stratum.before, stratum.after)
    )
    return lowest, tuple(sorted(before + after)), sum(after)


@lru_cache(maxsize=1024)
def _law_of_a_deal(steps: tuple[int, ...], dealt: int) -> Any:
    """The chance of each sum, when `dealt` of the sorted `steps` are drawn."""
    import numpy as np

    width = sum(steps[-dealt:]) + 1
    ways = np.zeros((dealt + 1, width))  # [how many are drawn, their sum]
    ways[0, 0] = 1
    for each in steps:
        ways[1:, each:] += ways[:-1, : width - each].copy()
    return ways[dealt] / math.comb(len(steps), dealt)
