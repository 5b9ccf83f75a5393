"""An unknown cost is not guessed, and its message says what would make it known."""

import json

import pytest

from digline.targets.replies import Application as Reader
from digline.transport.secrets import Secrets
from tests.llm.replay.conftest import app, model  # noqa: F401

STREAMS = """asked = {"model": "gpt-4o", "messages": [], "stream": True}
    return str(list(app.CLIENT.chat.completions.create(**asked)))"""


def test_a_stream_with_no_usage_names_the_setting(project, app, model):  # noqa: F811
    model.edit_events = lambda events: [e for e in events if "usage" not in e]
    app.suite(checks="[CostBudget(1)]", body=STREAMS, cases="[Case('a')]")
    said = project.pytest().stdout.str()
    assert "include_usage" in said and "cost_path" not in said
    app.suite(body=STREAMS)
    assert "include_usage" in project.pytest("--digline-max-usd=5").stdout.str()


def test_a_stream_that_was_left_early_is_called_that(project, app, model):  # noqa: F811
    app.suite(checks="[CostBudget(1)]", body=STREAMS.replace("list(", "next("), cases="[Case('a')]")
    said = project.pytest().stdout.str()
    assert "read it to its end" in said and "cost_path" not in said


@pytest.mark.parametrize(("name", "dollars"), [("gpt-audio", 0.032), ("gpt-4o", None)])
def test_an_applications_audio_tokens_are_not_priced_as_text(name, dollars):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    usage["prompt_tokens_details"] = {"audio_tokens": 1000}
    body = json.dumps({"text": "Hi", "usage": usage, "config": {"model": name}}).encode()
    reader = Reader(output_path="text", usage_path="usage", config_path="config")
    answer = reader.read(body, 1.0, Secrets("", {}))
    assert (answer.cost_usd, bool(answer.usage)) == (dollars, bool(dollars))
