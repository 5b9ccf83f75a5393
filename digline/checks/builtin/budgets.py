"""Checks on what an answer cost, and on how long it took."""

from __future__ import annotations

from dataclasses import dataclass

from digline.checks.base import Check, Scored
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response, Score
from digline.llm.prices.unknown_costs import STATE_THE_COST

_JUST_FAILING = 0.499999


@dataclass(frozen=True, kw_only=True)
class _Budget(Check):
    """The score is cap / (cap + value). With no `tolerance`, only the cap gates."""

    threshold: float = 0.5
    tolerance: float = 1.0


def _against(cap: float, value: float, shown: str) -> Score:
    score = cap / (cap + value)
    if value <= cap:
        return Score(score, measured=value)
    # Rounding would lift a value just above the cap to a passing 0.5.
    return Score(min(score, _JUST_FAILING), f"over the cap of {shown}", measured=value)


@dataclass(frozen=True)
class CostBudget(_Budget):
    """The answer cost at most `max_usd` dollars."""

    type = "cost_budget"
    measured_in = "usd"

    max_usd: float

    def validate(self) -> None:
        cap = values.number(self.max_usd, self.about("max_usd"), positive=True)
        object.__setattr__(self, "max_usd", cap)

    def score(self, response: Response, case: Case) -> Scored:
        if response.cost_usd is None:
            raise UsageError(f"the answer's cost is unknown: {STATE_THE_COST}")
        return _against(self.max_usd, response.cost_usd, f"${self.max_usd:g}")


@dataclass(frozen=True)
class LatencyBudget(_Budget):
    """The answer took at most `max_ms` milliseconds."""

    type = "latency_budget"
    measured_in = "ms"

    max_ms: float

    def validate(self) -> None:
        cap = values.number(self.max_ms, self.about("max_ms"), positive=True)
        object.__setattr__(self, "max_ms", cap)

    def score(self, response: Response, case: Case) -> Scored:
        if response.latency_ms is None:
            raise UsageError("the answer's latency is unknown")
        return _against(self.max_ms, response.latency_ms, f"{self.max_ms:g} ms")
