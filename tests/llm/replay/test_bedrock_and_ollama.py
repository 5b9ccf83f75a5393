"""boto3 and ollama get a recorded reply as they got the live one, from a model on loopback."""

import json

import boto3
import botocore.config
import botocore.exceptions
import ollama
import pytest

from digline import Response, ToolCall, Usage
from digline.llm.replay.observed_usage import add_observed_usage
from tests.llm.replay.test_clients import watched
from tests.support.model_server import Tool

HAIKU = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
BLOCKS = [{"role": "user", "content": [{"text": "Hello"}]}]
HELLO = [{"role": "user", "content": "Hello"}]
CLAUDE = json.dumps({"anthropic_version": "bedrock-2023-05-31", "messages": HELLO})
SESSION = boto3.Session("AKIAMADEUPFORTESTS00", "made-up-secret", "made-up-token", "us-east-1")


@pytest.fixture
def bedrock(model):
    once = botocore.config.Config(retries={"total_max_attempts": 1})
    return SESSION.client("bedrock-runtime", endpoint_url=model.url, config=once)


def converse(client, **more):
    reply = client.converse(**{"modelId": HAIKU, "messages": BLOCKS, **more})
    return reply["output"], reply["usage"]


def converse_stream(client):
    return list(client.converse_stream(modelId=HAIKU, messages=BLOCKS)["stream"])


def invoke(client, **more):
    reply = client.invoke_model(modelId=HAIKU, body=CLAUDE, **more)
    counted = reply["ResponseMetadata"]["HTTPHeaders"]["x-amzn-bedrock-input-token-count"]
    return json.load(reply["body"]), counted


def invoke_stream(client):
    events = client.invoke_model_with_response_stream(modelId=HAIKU, body=CLAUDE)["body"]
    return [json.loads(event["chunk"]["bytes"]) for event in events]


@pytest.mark.parametrize("ask", [converse, converse_stream, invoke, invoke_stream])
def test_boto3_is_priced_and_replayed_whoever_signs(model, bedrock, ask):
    live, [call] = watched(lambda: ask(bedrock))
    assert "Northwind" in str(live) and call.model == HAIKU
    assert (call.usage, call.cost_usd) == (Usage(1000, 100), pytest.approx(0.00165))
    assert "made-up" not in str(call) and "AKIA" not in str(call)
    keys = {"aws_access_key_id": "AKIAANOTHERMADEUP000", "aws_secret_access_key": "another-one"}
    other = SESSION.client("bedrock-runtime", endpoint_url=model.url, **keys)
    again, [replayed] = watched(lambda: ask(other), (call,))
    assert again == live and replayed.replayed and len(model.requests()) == 1


def test_a_throttled_stream_is_an_error_for_boto3_and_a_lost_call(model, bedrock):
    model.edit_events = lambda events: [events[0], {"throttlingException": {"message": "Slow"}}]

    def ask():
        with pytest.raises(botocore.exceptions.EventStreamError):
            converse_stream(bedrock)

    _, [call] = watched(ask)
    assert call.lost and not call.replayable


@pytest.mark.parametrize(("version", "replayable"), [("3", True), ("DRAFT", False)])
def test_a_guardrail_has_a_fee_and_only_its_draft_can_change(bedrock, version, replayable):
    guardrail = {"guardrailIdentifier": "g1", "guardrailVersion": version}
    _, calls = watched(
        lambda: (converse(bedrock, guardrailConfig=guardrail), invoke(bedrock, **guardrail))
    )
    assert [(call.replayable, call.cost_usd) for call in calls] == [(replayable, None)] * 2


def test_a_stored_prompt_in_place_of_a_model_is_never_replayed(bedrock):
    arn = "arn:aws:bedrock:us-east-1:123456789012:prompt/PROMPT1234"
    _, [call] = watched(lambda: converse(bedrock, modelId=arn))
    assert call.model == arn and call.usage and not call.replayable


def test_a_tool_call_gets_its_result_and_the_answer_its_settings(model, bedrock):
    model.answer = lambda asked: "Shipped" if asked.has_tool_result else Tool("find", {"id": 7})

    def on_bedrock():
        said = converse(bedrock)[0]["message"]
        id = said["content"][0]["toolUse"]["toolUseId"]
        result = {"toolResult": {"toolUseId": id, "content": [{"json": {"sent": True}}]}}
        messages = [*BLOCKS, said, {"role": "user", "content": [result]}]
        converse(bedrock, messages=messages, inferenceConfig={"maxTokens": 9})

    def on_ollama():
        client = ollama.Client(model.url)
        said = client.chat("qwen3", HELLO).message
        messages = [*HELLO, said, {"role": "tool", "content": '{"sent": true}'}]
        client.chat("qwen3", messages, options={"num_predict": 9})

    for provider, agent in (("bedrock", on_bedrock), ("ollama", on_ollama)):
        answer = add_observed_usage(Response("Shipped"), watched(agent)[1])
        assert list(answer.tool_calls) == [ToolCall("find", {"id": 7}, {"sent": True})]
        assert (answer.config["provider"], answer.config["max_tokens"]) == (provider, 9)


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: client.chat("qwen3", HELLO).message.content,
        lambda client: [each.message.content for each in client.chat("qwen3", HELLO, stream=True)],
        lambda client: client.generate("qwen3", "Hello").response,
        lambda client: [each.response for each in client.generate("qwen3", "Hello", stream=True)],
        lambda client: client.embed("nomic-embed-text", "Hello").embeddings,
        lambda client: client.embeddings("nomic-embed-text", "Hello").embedding,
    ],
    ids=["chat", "chat stream", "generate", "generate stream", "embed", "embeddings"],
)
def test_ollama_is_replayed(model, ask):
    client = ollama.Client(model.url)
    live, [call] = watched(lambda: ask(client))
    again, [replayed] = watched(lambda: ask(client), (call,))
    assert live and again == live and replayed.replayed and len(model.requests()) == 1
