"""The quick price of a seen call is the price list's."""

import pytest
from genai_prices.data_snapshot import get_snapshot

from digline import Usage
from digline.llm.apis.usage import ReportedUsage
from digline.llm.prices.call_cost import FLAT_UP_TO, call_cost
from digline.llm.prices.pricing import reply_cost


@pytest.mark.parametrize(
    ("url", "model"),
    [
        ("https://api.openai.com/v1", "gpt-4o"),
        ("https://api.anthropic.com", "claude-sonnet-4-5"),
        ("https://generativelanguage.googleapis.com", "gemini-2.5-pro"),
        ("https://api.perplexity.ai", "sonar"),
        ("http://127.0.0.1:8000", "a-model-of-ones-own"),
    ],
)
@pytest.mark.parametrize("tier", [{}, {"service_tier": "priority"}])
@pytest.mark.parametrize("usage", [Usage(1234, 56), Usage(7, 90_000, 800, 90), Usage(900_000, 1)])
def test_a_call_costs_what_the_list_says(url, model, tier, usage):
    metered = ReportedUsage(usage, tier=tier)
    assert call_cost(metered, url, model) == pytest.approx(reply_cost(metered, url, model))


def test_no_listed_price_changes_within_the_flat_range():
    models = [model for provider in get_snapshot().providers for model in provider.models]
    dated = [each.prices if isinstance(each.prices, list) else [each] for each in models]
    prices = [price for each in dated for one in each for price in vars(one.prices).values()]
    starts = [tier.start for price in prices for tier in getattr(price, "tiers", ())]
    assert min(starts) >= FLAT_UP_TO
