"""No address here is connected to: prices are looked up by its text."""

import pytest

from digline.llm.apis.usage import read_usage
from digline.llm.prices.pricing import reply_cost
from digline.targets import OpenAI, Pricing

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
OWN = "http://localhost:11434/v1"
TOKENS = {"input_tokens": 1000, "output_tokens": 1000}


def cost(url, *models, **usage):
    return reply_cost(read_usage({**TOKENS, **usage}), url, *models)


def test_the_model_in_the_reply_sets_the_price():
    mini = cost(OPENAI, "gpt-4o-mini")
    assert cost(OPENAI, "gpt-4o-mini-2024-07-18", "gpt-4o") == mini < cost(OPENAI, "gpt-4o")
    assert cost("https://a.openai.azure.com/openai/v1", "gpt-4o-mini", "prod") == mini
    assert cost(OWN, "unlisted", "gpt-4o-mini") == mini


def test_an_open_weight_model_has_a_price_only_at_a_vendor():
    assert cost("https://api.groq.com/openai/v1", "openai/gpt-oss-20b") > 0
    assert cost(OWN, "gpt-oss-20b") is None
    assert cost(OWN, "llama-3.1-8b", "gpt-4o") is None


def test_a_tier_has_its_own_price_or_none():
    standard = cost(OPENAI, "gpt-5", service_tier="default")
    assert cost(OPENAI, "gpt-5", service_tier="flex") == pytest.approx(standard / 2)
    assert cost(OPENAI, "gpt-5", service_tier="priority") == pytest.approx(standard * 2)
    assert cost(OPENAI, "gpt-3.5-turbo", service_tier="priority") is None
    haiku = cost(ANTHROPIC, "claude-haiku-4-5")
    assert cost(ANTHROPIC, "claude-haiku-4-5", service_tier="batch") == pytest.approx(haiku / 2)


def test_long_cache_writes_and_searches_cost_more():
    def haiku(**usage):
        return cost(ANTHROPIC, "claude-haiku-4-5", cache_creation_input_tokens=1000, **usage)

    assert haiku(cache_creation={"ephemeral_1h_input_tokens": 1000}) > haiku()
    assert haiku(server_tool_use={"web_search_requests": 1}) == pytest.approx(haiku() + 0.01)


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0.5, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost_in_usd_ticks": 5 * 10**9}, 0.5),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost": 0}, 0),
    ],
)
def test_a_cost_that_the_server_reports_is_used(usage, dollars):
    assert cost(OWN, "gpt-4o", **usage) == dollars


def test_a_call_is_priced_by_its_reply_unless_pricing_is_given(server):
    reply = {"choices": [{"message": {"content": "Hi"}}], "model": "gpt-5", "usage": TOKENS}
    server.reply({**reply, "service_tier": "flex"})
    assert OpenAI("prod")("Hi").cost_usd == cost(OPENAI, "gpt-5", service_tier="flex")
    assert OpenAI("prod", pricing=Pricing(1000, 0))("Hi").cost_usd == 1
    server.reply({**reply, "model": "gpt-oss-20b"})
    assert OpenAI("gpt-4o")("Hi").cost_usd is None
