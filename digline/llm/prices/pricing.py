"""What a model's tokens cost."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass, fields
from functools import partial

from digline.core.basics import values
from digline.core.basics.money import sum_known
from digline.core.records.response import Usage
from digline.llm.apis.usage import DEARER_TIERS, ReportedUsage
from digline.llm.prices.hosts import vendor_of

_MAKERS = ("openai", "anthropic", "google", "x-ai")
_OPEN_WEIGHTS = re.compile(r"gpt-oss|llama|gemma|qwen|mi[sx]tral|deepseek|phi-?\d|\.gguf", re.I)
#: Bedrock's ids of models, which tell its prices behind a private endpoint or a gateway too.
_ON_BEDROCK = re.compile(r"([a-z-]+\.)?(amazon|anthropic|cohere|meta|mistral|openai)\.[a-z]")
#: Units that never cost what text does, with the name of their price. Where the list has none, it
#: would count them as text or as free.
_OWN_PRICES = {
    "web_searches": "web_searches_kcount",
    "storage_searches": "storage_searches_kcount",
    "output_audio_tokens": "output_audio_mtok",
    "output_image_tokens": "output_image_mtok",
    "output_video_tokens": "output_video_mtok",
}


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


def reply_cost(metered: ReportedUsage, url: str | None, *models: str | None) -> float | None:
    """Dollars for a reply: what its server reports, or else the list price. None is unknown.

    :param url: The server, whose own prices count when the list that genai-prices bundles has them.
    :param models: The model that the reply names, and then the one that was asked for.
    """
    if metered.cost_usd is not None or metered.usage is None:
        return metered.cost_usd
    if metered.unpriced:
        return None
    if metered.shares:
        costs = (reply_cost(s, url, *([model] if model else models)) for model, s in metered.shares)
        return sum_known(costs)
    host = vendor_of(url)
    for model in filter(None, models):
        vendor = host or ("aws" if _ON_BEDROCK.match(model) else None)
        if vendor is None and _OPEN_WEIGHTS.search(model):
            return None  # the list has what others charge for running it
        # A server that the list does not know can only be a gateway to a closed model's maker.
        for seller in [vendor] if vendor else _MAKERS:
            with contextlib.suppress(LookupError):
                return listed_cost(metered, seller, model)
    return None


def listed_cost(metered: ReportedUsage, vendor: str, model: str) -> float | None:
    """Raises LookupError when the list does not have `vendor` selling `model`."""
    from genai_prices import Usage as Tokens
    from genai_prices.data_snapshot import get_snapshot

    usage, tier = metered.usage or Usage(), dict(metered.tier)
    if tier.get("service_tier") == "batch":
        tier["processing"] = "batch"
    try:
        tokens = Tokens(
            input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            **metered.units,
        )
        price = partial(get_snapshot().calc, tokens, model.removeprefix("models/"), vendor, None)
        listed, standard = price(None, tier), price(None).total_price
    except ValueError:
        return None
    cost = listed.total_price
    needed = [_OWN_PRICES[unit] for unit in metered.units if unit in _OWN_PRICES]
    if "input_audio_tokens" in metered.units and vendor != "google":  # Gemini's may cost as text
        needed.append("input_audio_mtok")
    if any(getattr(listed.model_price, name) is None for name in needed):
        return None
    # Anthropic's priority tier is capacity that was paid for beforehand, at no price of its own.
    dearer = DEARER_TIERS - {"priority"} if vendor == "anthropic" else DEARER_TIERS
    if dearer & set(tier.values()) and cost and cost == standard:
        return None  # the list lacks this tier, and the standard price would be too low
    return float(cost)
