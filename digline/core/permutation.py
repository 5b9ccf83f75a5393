"""A seeded permutation test, stratified by case, for a figure that is computed over many cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_CELLS_AT_ONCE = 2_000_000


class Stratum(NamedTuple):
    """One case's scores in two runs. Cases are summed in two classes, by `negative`."""

    before: tuple[float, ...]
    after: tuple[float, ...]
    negative: bool = False


#: Takes the sums of the cases' mean scores in the two classes, as numbers or as arrays.
Figure = Callable[[Any, Any], Any]


def fell(strata: Sequence[Stratum], figure: Figure, alpha: float) -> bool:
    """Whether `figure` is lower after than before, at a false-alarm rate of `alpha` at most.

    Each case's scores are dealt anew between the runs. The p-value counts the observed deal among
    the random ones (Phipson and Smyth, 2010), and dealing stops once it is sure to exceed `alpha`.
    Neither the order nor the names of the cases matter.
    """
    import numpy as np

    constant, observed = np.zeros((2, 2)), np.zeros((2, 2))  # [before or after, class]
    groups: dict[tuple[int, int, bool], list[list[float]]] = {}
    for before, after, negative in sorted(strata):
        pooled = sorted(before + after)
        means = math.fsum(before) / len(before), math.fsum(after) / len(after)
        observed[:, int(negative)] += means
        if pooled[0] == pooled[-1]:
            constant[:, int(negative)] += means
        else:
            groups.setdefault((len(before), len(after), negative), []).append(pooled)
    tables = [(key, np.array(sorted(rows))) for key, rows in sorted(groups.items())]

    def change(sums: Any) -> Any:
        with np.errstate(all="ignore"):
            return figure(*sums[1]) - figure(*sums[0])

    seen = change(observed)
    if not tables or not seen < 0:
        return False
    random = np.random.default_rng(0)
    deals = max(4000, math.ceil(20 / alpha))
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
