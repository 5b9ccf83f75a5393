"""Every API keeps the same contract. A new one needs a row of `EXAMPLES`, and a mock's reply."""

import functools
import http.client
import json
import operator
import zlib
from typing import NamedTuple

import pytest

from digline import ToolCall, Usage
from digline.llm.apis.base import Api
from digline.llm.apis.catalogue import APIS, api_at, api_named
from digline.llm.replay.call_replies import replayed_body, reply_of
from digline.llm.replay.live_call import LiveCall
from digline.llm.replay.request_parts import request_parts
from digline.llm.replay.requests import model_request
from tests.support.model_server import ModelServer, Raw, Tool

SYSTEM, QUESTION, ANSWER = "Be brief.", "Where is it?", "It left on Monday, für Köln."
ASKED = [{"role": "user", "content": QUESTION}]
BLOCKS = [{"role": "user", "content": [{"text": QUESTION}]}]
WITH_SYSTEM = [{"role": "system", "content": SYSTEM}, *ASKED]
FUNCTION = {"type": "function", "function": {"name": "find"}}
CLAUDE = {"system": SYSTEM, "messages": ASKED, "tools": [{"name": "find", "input_schema": {}}]}
NOVA = {
    "system": [{"text": SYSTEM}],
    "messages": BLOCKS,
    "toolConfig": {"tools": [{"toolSpec": {"name": "find"}}]},
    "inferenceConfig": {"temperature": 0.5},
}
WARM = {"temperature": 0.5}


class Example(NamedTuple):
    """A request, the fields that tie it to the server's state, and how to ask for a stream."""

    api: str
    path: str
    body: dict
    held: dict | None
    stream_path: str | None = None

    @property
    def has_tools(self):
        return "find" in json.dumps(self.body)

    @property
    def embeds(self):
        return "embed" in self.path


def bedrock(model, api, body, held=None):
    path = f"/model/{model}/{api}"
    ending = "-stream" if api == "converse" else "-with-response-stream"
    return Example(api, path, body, held, path + ending)


EXAMPLES = [
    Example(
        "chat",
        "/v1/chat/completions",
        {"model": "gpt-4o", "messages": WITH_SYSTEM, "tools": [FUNCTION], **WARM}
        | {"stream_options": {"include_usage": True}},
        {"web_search_options": {}},
    ),
    Example(
        "responses",
        "/v1/responses",
        {"model": "gpt-4o", "instructions": SYSTEM, "input": ASKED, **WARM}
        | {"tools": [{"type": "namespace", "tools": [{"type": "function", "name": "find"}]}]},
        {"conversation": "conv_1"},
    ),
    Example("embeddings", "/v1/embeddings", {"model": "m", "input": QUESTION}, None),
    Example("messages", "/v1/messages", {"model": "m", **CLAUDE, **WARM}, {"container": "c_1"}),
    Example(
        "gemini",
        "/v1beta/models/gemini-2.5-flash:generateContent",
        {
            "systemInstruction": {"parts": [{"text": SYSTEM}]},
            "contents": [{"role": "user", "parts": [{"text": QUESTION}]}],
            "tools": [{"functionDeclarations": [{"name": "find"}]}],
            "generationConfig": WARM,
        },
        {"cachedContent": "cachedContents/1"},
        "/v1beta/models/gemini-2.5-flash:streamGenerateContent",
    ),
    bedrock(
        "amazon.nova-lite-v1%3A0",
        "converse",
        NOVA,
        {"guardrailConfig": {"guardrailIdentifier": "g", "guardrailVersion": "DRAFT"}},
    ),
    bedrock(
        "amazon.nova-lite-v1%3A0", "invoke", NOVA, {"toolConfig": {"tools": [{"systemTool": {}}]}}
    ),
    bedrock("anthropic.claude", "invoke", {"anthropic_version": "v", **CLAUDE, **WARM}),
    bedrock("meta.llama3-8b-instruct-v1%3A0", "invoke", {"prompt": QUESTION, **WARM}),
    bedrock("amazon.titan-embed-text-v1", "invoke", {"inputText": QUESTION}),
    Example(
        "ollama",
        "/api/chat",
        {"model": "m", "messages": WITH_SYSTEM, "tools": [FUNCTION], "options": WARM},
        {"messages": []},
    ),
    Example("ollama", "/api/generate", {"model": "m", "prompt": QUESTION, "options": WARM}, None),
    Example("ollama_embeddings", "/api/embed", {"model": "m", "input": [QUESTION]}, None),
]
ANSWERING = [example for example in EXAMPLES if not example.embeds]


def each(examples):
    return pytest.mark.parametrize("example", examples, ids=operator.attrgetter("path"))


@pytest.fixture(scope="module")
def running():
    server = ModelServer()
    yield server
    server.stop()


@pytest.fixture
def model(running):
    running.answer, running.edit_events = lambda asked: ANSWER, lambda events: events
    return running


def request_of(example, stream=False, **more):
    path, body = example.path, {**example.body, **more}
    if example.stream_path is None:
        body["stream"] = stream
    elif stream:
        path = example.stream_path
    return model_request(api_at(path), f"https://a.test{path}", [], json.dumps(body).encode())


def record(request, status, kind, body, headers=None):
    call = LiveCall(request, 0.0)
    call.answered(status, kind, headers=headers)
    call.received(body)
    call.ended()
    return call.record()


def ask(model, example, stream=False, **more):
    request = request_of(example, stream, **more)
    connection = http.client.HTTPConnection(*model.server_address)
    connection.request("POST", request.url.removeprefix("https://a.test"), request.text.encode())
    with connection.getresponse() as reply:
        call = record(
            request, reply.status, reply.headers["content-type"], reply.read(), reply.headers
        )
    connection.close()
    return call


def test_every_api_has_an_example_and_a_name_of_its_own():
    assert sorted(api.name for api in APIS) == sorted({example.api for example in EXAMPLES})
    assert all(api_named(api.name) is api for api in APIS)


def test_an_api_has_to_say_when_a_request_depends_on_the_server():
    fields = {name: getattr(APIS[0], name) for name in Api.__struct_fields__}
    del fields["depends_on_server"]
    with pytest.raises(TypeError, match="depends_on_server"):
        Api(**fields)


@each(EXAMPLES)
def test_a_request_is_known_and_split_into_parts_that_say_where_they_are(model, example):
    request = request_of(example)
    assert [api.name for api in APIS if api.path.search(example.path)] == [example.api]
    for part in request.api.parts(request.body):
        assert functools.reduce(operator.getitem, part.path, request.body) is part.value
    parts = request_parts(ask(model, example))
    [asked] = [part for part in parts.values() if part.in_conversation]
    assert QUESTION in asked.text and parts["model"].text == request.model
    if example.has_tools:
        assert parts["system prompt"].text == SYSTEM and "tool find" in parts
    assert request.api.embeds(request.model) == example.embeds
    assert example.embeds or request.api.settings(request.body)["temperature"] == 0.5


@each(EXAMPLES)
def test_a_reply_is_read_and_counted(model, example):
    call = ask(model, example)
    assert call.replayable and not call.empty
    assert call.usage == (Usage(1000) if example.embeds else Usage(1000, 100))
    assert reply_of(call).text == ("" if example.embeds else ANSWER)


@each(ANSWERING)
def test_a_stream_reads_as_the_whole_reply_does_and_so_does_its_replay(model, example):
    for said in [ANSWER, *([Tool("find", {"order": 7})] if example.has_tools else [])]:
        model.answer = lambda asked, said=said: said
        whole, streamed = ask(model, example), ask(model, example, stream=True)
        kind, chunks = replayed_body(streamed)
        again = record(request_of(example, stream=True), 200, kind, b"".join(chunks))
        assert streamed.streamed and streamed.replayable and again.reply == streamed.reply
        wanted = (said, []) if said == ANSWER else ("", [ToolCall("find", {"order": 7})])
        for call in (whole, streamed, again):
            reply = reply_of(call)
            assert (reply.text, reply.tool_calls, reply.finish) == (*wanted, "whole")
            assert (call.usage, call.cost_usd) == (Usage(1000, 100), whole.cost_usd)


@each([example for example in ANSWERING if example.api != "gemini"])  # which has no last event
def test_a_gzipped_stream_is_read_when_its_client_hangs_up_before_the_trailer(model, example):
    plain = ask(model, example, stream=True)
    kind, chunks = replayed_body(plain)
    packer = zlib.compressobj(wbits=31)
    call = LiveCall(request_of(example, stream=True), 0.0)
    call.answered(200, kind, "gzip")
    for chunk in chunks:
        call.received(packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH))
    call.closed()
    assert call.record().replayable and call.record().reply == plain.reply


@each(ANSWERING)
def test_a_stream_that_breaks_off_is_no_answer(model, example):
    kind, chunks = replayed_body(ask(model, example, stream=True))
    request = request_of(example, stream=True)
    for length in range(len(chunks)):
        cut = b"".join(chunks[:length]) + chunks[length][:20]
        call = record(request, 200, kind, cut[: sum(map(len, chunks)) - 4])
        # Only a closing signal may be missing, which some servers never send.
        is_whole = length == len(chunks) - 1 and call.usage == Usage(1000, 100)
        assert is_whole or not (call.replayable or call.usage), length


@each(ANSWERING)
def test_a_stream_that_ends_in_an_overload_is_lost_as_a_529_is(model, example):
    errors = {
        "responses": {"type": "error", "code": "server_error", "message": "Try again"},
        "messages": {"type": "error", "error": {"type": "overloaded_error"}},
        "converse": {"throttlingException": {"message": "Slow down"}},
        "invoke": {"serviceUnavailableException": {"message": "Busy"}},
    }
    error = errors.get(example.api, {"error": {"code": 503}})
    model.edit_events = lambda events: [*events[:2], error]
    call = ask(model, example, stream=True)
    assert call.lost and not call.replayable and call.reply is None


@each(ANSWERING)
def test_an_empty_reply_is_marked(model, example):
    model.answer = lambda asked: ""
    assert ask(model, example).empty


@each(EXAMPLES)
def test_what_is_no_reply_is_never_replayed(model, example):
    for body in (b"{}", b"[7]", b'"Hi"', b"<html>", b'{"error": {"message": "No"}}'):
        model.answer = lambda asked, body=body: Raw(200, body)
        call = ask(model, example)
        assert not (call.replayable or call.lost or call.usage), body


@each([example for example in EXAMPLES if example.held])
def test_a_request_that_depends_on_the_server_is_read_and_never_replayed(model, example):
    call = ask(model, example, **example.held)
    assert call.usage and not call.replayable


@each(EXAMPLES)
def test_only_a_label_may_differ_between_equal_requests(model, example):
    plain = request_of(example)
    labelled = dict.fromkeys(plain.api.labels, "drawn anew")
    call = ask(model, example, **labelled)
    assert plain.matches(call) and "drawn anew" not in str(request_parts(call))
    assert not request_of(example, unheard_of=1).matches(call)


@each(EXAMPLES)
def test_a_request_with_fields_of_the_wrong_type_raises_nothing(example):
    api = api_named(example.api)
    for field in example.body:
        for wrong in (
            None,
            7,
            "text",
            [7],
            [{"role": [], "content": [7], "type": {}}],
            {"tools": 7},
        ):
            body = {**example.body, field: wrong}
            assert all(isinstance(part.text(), str) for part in api.parts(body))
            assert api.depends_on_server(body) in (True, False)
            assert list(api.tool_results(body)) == [] and api.settings(body) is not None
