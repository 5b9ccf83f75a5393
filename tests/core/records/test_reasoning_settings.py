import pytest

from digline.core.records.response import known_settings
from digline.targets import OpenAI


@pytest.mark.parametrize(
    ("config", "recorded"),
    [
        ({"reasoning_effort": "high", "verbosity": "low"},) * 2,
        (
            {"reasoning": {"effort": "low", "summary": "auto"}, "text": {"verbosity": "high"}},
            {"reasoning_effort": "low", "verbosity": "high"},
        ),
        ({"thinking": {"type": "enabled", "budget_tokens": 2048}}, {"thinking": 2048}),
        (
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}},
            {"reasoning_effort": "max", "thinking": "adaptive"},
        ),
        ({"think": False}, {"thinking": False}),
        ({"thinking": "The customer's card ends in 4242", "reasoning": "So I refuse"}, {}),
    ],
)
def test_reasoning_is_recorded_in_any_apis_spelling_and_never_as_free_text(config, recorded):
    assert known_settings(config) == recorded
    assert known_settings(recorded) == recorded


def test_a_provider_records_the_effort_that_it_asks_for():
    provider = OpenAI("gpt-5", extra_body={"reasoning_effort": "high"})
    assert provider.settings["reasoning_effort"] == "high"
