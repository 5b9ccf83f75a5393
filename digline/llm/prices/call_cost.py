"""What one model call cost. Prices are cached, since a look-up in the list is slow."""

from __future__ import annotations

import time
from functools import lru_cache

from msgspec.structs import replace

from digline.core.records.response import Response, Usage
from digline.llm.apis.usage import ReportedUsage
from digline.llm.prices.pricing import reply_cost

#: Up to this many tokens of input, no model's price of a token depends on their number.
FLAT_UP_TO = 30_000

_PROBE = 1000
_PROBES = (Usage(_PROBE), Usage(0, _PROBE), Usage(0, 0, _PROBE), Usage(0, 0, 0, _PROBE))


def call_cost(metered: ReportedUsage, url: str | None, *models: str | None) -> float | None:
    """What `reply_cost` gives."""
    usage = metered.usage
    if usage is None or metered.cost_usd is not None or not metered.is_plain:
        return reply_cost(metered, url, *models)
    cached = usage.cache_read_tokens, usage.cache_write_tokens
    if usage.input_tokens + sum(cached) > FLAT_UP_TO:
        return reply_cost(metered, url, *models)
    # Some prices change with the time of day.
    prices = _prices(url, models, tuple(metered.tier.items()), int(time.time() // 60))
    counts = (1, usage.input_tokens, usage.output_tokens, *cached)
    total = 0.0
    for count, price in zip(counts, prices, strict=True):
        if count and price is None:
            return None
        total += count * (price or 0.0)
    return round(total, 12)


def add_list_price(answer: Response) -> Response:
    """`answer` with the list price of its `usage`, if it has no cost and names a known model."""
    if answer.cost_usd is not None or answer.usage is None or not answer.config:
        return answer
    models = (str(answer.config.get(key, "")) for key in ("resolved_model", "model"))
    host = answer.config.get("base_url")
    cost = call_cost(ReportedUsage(answer.usage), f"https://{host}" if host else None, *models)
    return replace(answer, cost_usd=cost)


@lru_cache(maxsize=64)
def _prices(
    url: str | None, models: tuple[str | None, ...], tier: tuple[tuple[str, str], ...], minute: int
) -> tuple[float | None, ...]:
    """The fee for a request, and the price of a token of input, output, cache read and write."""
    fee, *probed = (
        reply_cost(ReportedUsage(usage, tier=dict(tier)), url, *models)
        for usage in (Usage(), *_PROBES)
    )
    return fee, *(None if fee is None or cost is None else (cost - fee) / _PROBE for cost in probed)
