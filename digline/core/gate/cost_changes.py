"""What a call to the target costs and how long it takes, beside the baseline. It fails no run."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from digline.core.basics.money import dollars
from digline.core.records.documents import PerCall, Run, Sample
from digline.core.stats.intervals import t_quantile

# A move is said when it is at least this many times up or down. A provider's latency differs from
# hour to hour for all cases alike, which no test over the cases of one run can see.
_LEAST_RATIO = {"usd": 1.2, "ms": 1.5}
# Less than this is the machine's own jitter.
_LEAST_MS = 50
# A case whose figure is zero on one side counts as having moved this many times.
_MOST_RATIO = 1000
# One or two cases have too little spread to go by, so each must have moved this many times.
_FEW_CASES, _RATIO_OF_FEW = 2, 3


class CallMove(Struct, frozen=True):
    """The mean cost or latency of a call, over the `cases` that have one in both runs."""

    unit: Literal["usd", "ms"]
    before: float
    after: float
    cases: int

    @property
    def sentence(self) -> str:
        if self.unit == "usd":
            what, sides = "cost", [dollars(self.before), dollars(self.after)]
        else:
            what, sides = "latency", [f"{self.before:,.0f} ms", f"{self.after:,.0f} ms"]
        low, high = sorted((self.before, self.after))
        times = (
            f" {high / low:,.1f}-fold" if low >= (_LEAST_MS if self.unit == "ms" else 1e-9) else ""
        )
        way = "rose" if self.after > self.before else "fell"
        return f"{what} a call {way}{times}: {' → '.join(sides)}"


def per_call(samples: Iterable[Sample]) -> PerCall | None:
    """The means and the models of the answers among `samples`. None when there is no answer."""
    answers, costs, latencies, models = 0, [], [], set()
    asked = False
    for sample in samples:
        if answer := sample.response:
            answers += 1
            asked = asked or bool(sample.model_calls)
            if answer.cost_usd is not None:
                costs.append(answer.cost_usd)
            if answer.latency_ms is not None:
                latencies.append(answer.latency_ms)
            if model := answer.config.get("resolved_model"):
                models.add(str(model))
    if not answers:
        return None
    return PerCall(
        cost_usd=round(math.fsum(costs) / answers, 9) if len(costs) == answers else None,
        latency_ms=round(sum(latencies) / len(latencies), -1) if latencies else None,
        models=tuple(sorted(models)),
        asked=asked,
    )


def call_moves(run: Run, baseline: Run) -> Iterator[CallMove]:
    """The moves that are more than noise, over the cases that both runs called."""
    costs, latencies = [], []
    for id, case in run.cases.items():
        old = baseline.cases.get(id)
        before, after = old.per_call if old else None, case.per_call
        if before and after and case.state == "judged":
            if before.cost_usd is not None and after.cost_usd is not None:
                costs.append((before.cost_usd, after.cost_usd))
            if before.latency_ms is not None and after.latency_ms is not None:
                latencies.append((before.latency_ms, after.latency_ms))
    yield from filter(None, (_move("usd", costs), _move("ms", latencies)))


def _move(unit: Literal["usd", "ms"], pairs: Sequence[tuple[float, float]]) -> CallMove | None:
    if not pairs:
        return None
    before, after = map(statistics.fmean, zip(*pairs, strict=True))
    low, high = sorted((before, after))
    if high <= _LEAST_RATIO[unit] * low or (unit == "ms" and high - low < _LEAST_MS):
        return None
    # Ratios, so that one long case or one slow call does not speak for the suite.
    logs = [_log_ratio(*(pair if after > before else pair[::-1])) for pair in pairs]
    if len(logs) <= _FEW_CASES:
        real = min(logs) >= math.log(_RATIO_OF_FEW)
    else:
        margin = t_quantile(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
        real = statistics.fmean(logs) > margin
    return CallMove(unit, round(before, 9), round(after, 9), len(pairs)) if real else None


def _log_ratio(old: float, new: float) -> float:
    floor = max(old, new) / _MOST_RATIO
    return math.log(max(new, floor) / max(old, floor)) if floor else 0.0
