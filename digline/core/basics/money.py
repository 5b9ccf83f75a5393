"""Amounts of dollars: adding them, and writing them."""

from __future__ import annotations

import math
from collections.abc import Iterable


def sum_known(amounts: Iterable[float | None]) -> float | None:
    """The sum, or None when there is no amount or one of them is unknown."""
    every = list(amounts)
    known = [amount for amount in every if amount is not None]
    return round(math.fsum(known), 12) if known and len(known) == len(every) else None


def dollars(usd: float) -> str:
    """As in "$12.30", "$0.0970" and "$0.000105": a small amount keeps three significant digits."""
    if not 0 < usd < 0.1:
        return f"${usd:,.2f}"
    decimals = 2 - math.floor(math.log10(usd))
    return f"${usd:.{decimals}f}".rstrip("0").ljust(len("$0.0000"), "0")
