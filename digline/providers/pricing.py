"""What a model's tokens cost."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, fields

from digline.core import values
from digline.core.response import Usage


@dataclass(frozen=True)
class Pricing:
    """Dollars a million tokens. Cached tokens with no price of their own cost as input does."""

    input_per_mtok: float
    output_per_mtok: float
    cache_read_per_mtok: float | None = None
    cache_write_per_mtok: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if (price := getattr(self, field.name)) is not None or field.default is not None:
                values.number(price, field.name)

    def cost(self, usage: Usage) -> float:
        prices = (
            (usage.input_tokens, self.input_per_mtok),
            (usage.output_tokens, self.output_per_mtok),
            (usage.cache_read_tokens, self.cache_read_per_mtok),
            (usage.cache_write_tokens, self.cache_write_per_mtok),
        )
        total = sum(n * (self.input_per_mtok if price is None else price) for n, price in prices)
        return round(total / 1e6, 12)


def listed_cost(usage: Usage, provider: str, model: str, base_url: str | None) -> float | None:
    """The cost by the list that genai-prices bundles, or None when the model is not in it.

    The prices are those of the host at `base_url` when the list knows that host.
    """
    from genai_prices import Usage as Tokens
    from genai_prices.data_snapshot import get_snapshot

    prices = get_snapshot()
    with contextlib.suppress(LookupError):
        provider = prices.find_provider(None, None, base_url).id
    tokens = Tokens(
        input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        return float(prices.calc(tokens, model, provider, None, None).total_price)
    except (LookupError, ValueError):
        return None
