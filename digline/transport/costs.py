"""Adds up what several calls cost."""

from __future__ import annotations

from typing import Any, TypeVar

from msgspec.structs import replace

from digline.core.basics.money import sum_known
from digline.core.records.response import Score, Usage
from digline.transport.faults import Billed

Refusal = TypeVar("Refusal", bound=Billed)


class CallCosts:
    """What several calls cost. One unknown cost makes the sum unknown."""

    def __init__(self) -> None:
        self._costs: list[float | None] = []
        self.usage: Usage | None = None

    def add(self, call: Any, *, billed: bool = False) -> None:
        """A call with no cost and no usage was free, unless it is known to be `billed`."""
        if billed or call.cost_usd is not None or call.usage is not None:
            self._costs.append(call.cost_usd)
        if call.usage is not None:
            usage = call.usage if isinstance(call.usage, Usage) else Usage(**call.usage)
            self.usage = usage + (self.usage or Usage())

    @property
    def cost(self) -> float | None:
        return sum_known(self._costs)

    def on(self, score: Score) -> Score:
        return replace(score, cost_usd=self.cost, usage=self.usage)

    def on_refusal(self, refusal: Refusal) -> Refusal:
        refusal.cost_usd, refusal.usage = self.cost, self.usage
        return refusal
