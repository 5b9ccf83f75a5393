"""Replies that are text, streams, or in a model's own shape."""

import json

import pytest

from digline import Case, RefusedError, ToolCall, Usage
from digline.targets import Http, OpenAI
from digline.transport import connection
from tests.support.loopback import Reply, Server

SSE, NDJSON = "text/event-stream", "application/x-ndjson"
FIND = ToolCall("find", {"id": 7})
FUNCTION = {"name": "find", "arguments": '{"id": 7}'}


@pytest.fixture
def ask(server):
    def ask(body, kind="application/json", output_path=".", **paths):
        server.reply(Reply(200, body, {"Content-Type": kind}))
        return Http(server.url, output_path=output_path, **paths)(Case("a"))

    return ask


def events(*every):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in every)


def delta(finish=None, **parts):
    return {"choices": [{"delta": parts, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("body", "kind", "path", "answer"),
    [
        ("In 10 dàys.", "text/plain; charset=utf-8", ".", "In 10 dàys."),
        ('{"a": "Hi"}', "text/plain", "a", "Hi"),
        ("15", "text/plain", ".", "15"),
        ("In 10 days.", "text/html; charset=utf-8", ".", "In 10 days."),
        (": hello\r\n\r\ndata: In \r\n\r\ndata: 10\r\n\r\ndata:  days", SSE, ".", "In 10 days"),
        (events({"a": "In "}, {"b": 1}, {"a": "10"}) + "data: [DONE]\n\n", SSE, "a", "In 10"),
        (events({"a": {"n": 1}}, {"a": {"n": 2}}), SSE, "a", {"n": 2}),
        ('{"m": {"c": "In "}}\n\n{"m": {"c": "10"}}\n', NDJSON, "m.c", "In 10"),
        ('{"m": {"c": "Hi"}}\n', NDJSON, "m.c", "Hi"),
    ],
)
def test_text_and_streams_are_read(ask, body, kind, path, answer):
    assert ask(body, kind, path).output == answer


@pytest.mark.parametrize(
    ("body", "kind", "path", "said"),
    [
        ("<p>Sign in</p>", "text/html", ".", "not JSON"),
        ("", "text/plain", ".", "no answer"),
        ("", SSE, ".", "no answer"),
        (events({"b": 1}), SSE, "a", "nothing at output_path"),
        (events({"a": "In"}) + 'data: {"a": " 1', SSE, "a", "not whole"),
        (events({"a": "In"}) + "event: error\ndata: down\n\n", SSE, "a", "reports an error"),
        ('{"a": "In"}\n{"error": "down"}', NDJSON, "a", "reports an error"),
        ('{"a": "In"}\n{"a": " 1', NDJSON, "a", "not JSON"),
        (events(delta(content="In")), SSE, "choices.0.delta.content", "before its end"),
    ],
)
def test_a_reply_that_is_not_whole_is_an_error(ask, body, kind, path, said):
    with pytest.raises(RefusedError, match=said):
        ask(body, kind, path)


CHAT_USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}
OWN_USAGE = {"input_tokens": 5, "output_tokens": 2, "cache_read_input_tokens": 4}
USE = {"type": "tool_use", "name": "find", "input": {"id": 7}}


@pytest.mark.parametrize(
    ("calls", "usage"),
    [
        ([{"type": "function", "function": FUNCTION}], CHAT_USAGE),
        ([{"type": "reasoning"}, {"type": "function_call", **FUNCTION}], CHAT_USAGE),
        ([{"type": "text", "text": "Hi"}, USE], OWN_USAGE),
        ([{"type": "tool_call", "name": "find", "args": {"id": 7}}], OWN_USAGE),
    ],
    ids=["chat", "responses", "anthropic", "langchain"],
)
def test_calls_and_usage_are_read_in_the_vendors_shapes(ask, calls, usage):
    response = ask({"t": calls, "u": usage}, tool_calls_path="t", usage_path="u")
    assert (response.tool_calls, response.usage) == ([FIND], Usage(5, 2, 4))


def piece(**function):
    return delta(tool_calls=[{"index": 0, "function": function}])


def block(index, **change):
    return {"type": "content_block_delta", "index": index, "delta": change}


CHAT_STREAM = events(
    delta(content="<think>Hm</think>On "),
    delta(content="it"),
    piece(name="find", arguments='{"id"'),
    piece(arguments=": 7}"),
    delta("tool_calls"),
    {"choices": [], "usage": CHAT_USAGE},
)
MESSAGES_STREAM = events(
    {"type": "message_start", "message": {"usage": {**OWN_USAGE, "output_tokens": 1}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    block(0, text="On it"),
    {"type": "content_block_start", "index": 1, "content_block": {**USE, "input": {}}},
    block(1, partial_json='{"id"'),
    block(1, partial_json=": 7}"),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}},
)


@pytest.mark.parametrize(
    ("body", "answer", "calls"),
    [
        (CHAT_STREAM, "choices.0.delta.content", "choices.0.delta.tool_calls"),
        (CHAT_STREAM, "choices.0.message.content", "choices.0.message.tool_calls"),
        (MESSAGES_STREAM, "delta.text", "content"),
    ],
    ids=["chat", "chat as a whole", "anthropic"],
)
def test_a_models_stream_is_put_together(ask, body, answer, calls):
    response = ask(body, SSE, answer, tool_calls_path=calls, usage_path="usage")
    assert (response.output, response.tool_calls) == ("On it", [FIND])
    assert response.usage == Usage(5, 2, 4)


def test_a_models_reply_may_have_no_calls_or_be_a_refusal(ask):
    reply = {"choices": [{"message": {"content": None, "refusal": "No."}}]}
    paths = {"tool_calls_path": "choices.0.message.tool_calls"}
    response = ask(reply, output_path="choices.0.message.content", **paths)
    assert (response.output, response.refused, response.tool_calls) == ("No.", True, [])


def test_loopback_is_reached_past_the_proxy(server, monkeypatch, request):
    with Server() as proxy:  # it answers nothing, so a request to it would time out
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        connection._client.cache_clear()
        request.addfinalizer(connection._client.cache_clear)
        assert Http(server.url, output_path="model", timeout=5)(Case("a")).output == "m-0613"
        assert OpenAI("m", base_url=f"{server.url}/past", timeout=5)("Hi").output == "Hello"


@pytest.mark.parametrize(
    ("host", "direct"),
    [("localhost", True), ("a.localhost", True), ("[::1]", True), ("localhost.example", False)],
)
def test_only_this_host_is_loopback(host, direct):
    assert connection.is_loopback(f"http://{host}:1/") == direct
