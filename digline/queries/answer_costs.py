"""What an answer of a run cost and how long it took, on average."""

from __future__ import annotations

import statistics
from collections.abc import Collection, Sequence

from msgspec import Struct

from digline.store.run_files.run_file import RunFile
from digline.store.run_files.run_lookup import answered_samples


class AnswerCosts(Struct, frozen=True, gc=False):
    """The target's own figures for an answer, without judging. None stands for unknown."""

    cost_usd: float | None = None
    latency_ms: float | None = None
    #: How many answers have no price, and the mean of the others. Then `cost_usd` is unknown.
    unpriced: int = 0
    priced_usd: float | None = None


class _Figures(Struct, gc=False):
    """A response, read for these alone."""

    cost_usd: float | None = None
    latency_ms: float | None = None


class _Costed(Struct, gc=False):
    """A sample, read for its answer's costs alone."""

    case: str
    index: int
    confirming: bool = False
    response: _Figures | None = None


def answer_costs(file: RunFile, case_ids: Collection[str]) -> AnswerCosts:
    """The means over the planned answers to these cases, of each figure that all of them have."""
    answers = {
        (sample.case, sample.index): sample.response
        for sample in answered_samples(file, _Costed)
        if sample.response and not sample.confirming and sample.case in case_ids
    }.values()
    prices = [each.cost_usd for each in answers]
    return AnswerCosts(
        cost_usd=_mean(prices),
        latency_ms=_mean([each.latency_ms for each in answers]),
        unpriced=prices.count(None),
        priced_usd=_mean([price for price in prices if price is not None]),
    )


def _mean(figures: Sequence[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return round(statistics.fmean(known), 9) if known and len(known) == len(figures) else None
