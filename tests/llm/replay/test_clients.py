"""Real SDKs and clients, against a model on loopback, inside one step."""

import asyncio
import os
import subprocess
import sys
import threading

import anthropic
import httpx
import httpx2
import openai
import pytest

from digline import Response, ToolCall, Usage
from digline.core.records.documents import Sample
from digline.llm.clients.wrapping import wrap_clients
from digline.llm.replay.observed_usage import add_observed_usage
from digline.llm.replay.step import Step
from tests.support.model_server import Raw, Tool
from tests.support.recordings import replies_of

HELLO = [{"role": "user", "content": "Hello"}]
BODY = {"model": "gpt-4o", "messages": HELLO}


def watched(function, earlier=()):
    """What `function` returns, and its model calls. It may be replayed the `earlier` ones."""
    wrap_clients()
    step = Step(function, replies_of(Sample("a", 0, model_calls=earlier)))
    try:
        value = step()
        value = asyncio.run(value) if asyncio.iscoroutine(value) else value
    finally:
        calls = step.finish()
    return value, calls


def url(path="/v1/chat/completions"):
    return os.environ["MODEL_URL"] + path


def chat():
    return openai.OpenAI().chat.completions.create(**BODY).choices[0].message.content


def chat_stream():
    chunks = openai.OpenAI().chat.completions.create(**BODY, stream=True)
    return [chunk.choices[0].delta.content for chunk in chunks if chunk.choices]


async def chat_stream_async():
    async with openai.AsyncOpenAI() as client:
        chunks = await client.chat.completions.create(**BODY, stream=True)
        return [chunk.choices[0].delta.content async for chunk in chunks if chunk.choices]


def responses():
    return openai.OpenAI().responses.create(model="gpt-4o", input="Hello").output_text


def responses_stream():
    events = openai.OpenAI().responses.create(model="gpt-4o", input="Hello", stream=True)
    return [event.model_dump(warnings=False) for event in events]


def messages():
    client = anthropic.Anthropic()
    return client.messages.create(model="claude-haiku-4-5", max_tokens=9, messages=HELLO).content


async def messages_stream_async():
    async with anthropic.AsyncAnthropic() as client:
        asked = client.messages.stream(model="claude-haiku-4-5", max_tokens=9, messages=HELLO)
        async with asked as stream:
            return [text async for text in stream.text_stream]


def gemini():
    address = url("/v1beta/models/gemini-2.5-flash:generateContent?key=a-made-up-key")
    return httpx.post(address, json={"contents": [{"parts": [{"text": "Hello"}]}]}).json()


async def gemini_stream_async():
    address = url("/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse")
    body = {"contents": []}
    async with httpx.AsyncClient() as client, client.stream("POST", address, json=body) as reply:
        return [line.replace(" ", "") async for line in reply.aiter_lines()]


CLIENTS = [
    *(chat, chat_stream, chat_stream_async, responses, responses_stream),
    *(messages, messages_stream_async, gemini, gemini_stream_async),
]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_call_is_seen_and_priced_and_then_replayed_as_it_came(model, client):
    model.gzip = True
    live, [call] = watched(client)
    assert len(model.requests()) == 1
    assert call.usage == Usage(1000, 100) and call.cost_usd > 0
    assert "made-up" not in repr(call)
    model.stop()
    again, [replayed] = watched(client, [call])
    assert again == live
    assert (replayed.replayed, replayed.cost_usd) == ("approved", call.cost_usd)


def test_embeddings_are_counted_and_replayed_and_name_no_model_of_the_answer(model):
    def embed():
        return openai.OpenAI().embeddings.create(model="text-embedding-3-small", input="a").data

    vectors, calls = watched(embed)
    answer = add_observed_usage(Response("a"), calls)
    assert (answer.usage, answer.cost_usd) == (Usage(1000), pytest.approx(0.00002))
    assert (answer.config, answer.tool_calls) == ({}, None)
    assert watched(embed, calls)[0] == vectors
    assert len(model.requests()) == 1


def chat_agent(stream):
    completions, sent = openai.OpenAI().chat.completions, [*HELLO]
    for _ in range(2):
        if stream:
            with completions.stream(model="gpt-4o", messages=sent, temperature=0.5) as events:
                reply = events.get_final_completion()
        else:
            reply = completions.create(model="gpt-4o", messages=sent, temperature=0.5)
        for call in reply.choices[0].message.tool_calls or ():
            sent.append({"role": "tool", "tool_call_id": call.id, "content": '{"days": 3}'})


def responses_agent(stream):
    create, sent = openai.OpenAI().responses.create, [*HELLO]
    for _ in range(2):
        reply = create(model="gpt-4o", input=sent, temperature=0.5, stream=stream)
        for item in (list(reply)[-1].response if stream else reply).output:
            result = {"call_id": getattr(item, "call_id", ""), "output": '{"days": 3}'}
            sent.append({"type": "function_call_output", **result})


def messages_agent(stream):
    client, sent = anthropic.Anthropic().messages, [*HELLO]
    asked = {"model": "claude-haiku-4-5", "max_tokens": 9, "extra_body": {"temperature": 0.5}}
    for _ in range(2):
        if stream:
            with client.stream(**asked, messages=sent) as events:
                reply = events.get_final_message()
        else:
            reply = client.create(**asked, messages=sent)
        result = {"type": "tool_result", "content": [{"type": "text", "text": '{"days": 3}'}]}
        result["tool_use_id"] = getattr(reply.content[0], "id", "")
        sent.append({"role": "user", "content": [result]})


def gemini_agent(stream):
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    result = {"functionResponse": {"name": "track", "response": {"days": 3}}}
    for parts in ([{"text": "Hello"}], [result]):
        body = {"contents": [{"parts": parts}], "generationConfig": {"temperature": 0.5}}
        httpx.post(url(f"/v1beta/models/gemini-2.5-flash:{method}"), json=body)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("agent", [chat_agent, responses_agent, messages_agent, gemini_agent])
def test_an_answer_gains_its_tool_calls_with_their_results(model, agent, stream):
    model.answer = lambda asked: "Soon" if asked.has_tool_result else Tool("track", {"order": 7})
    answer = add_observed_usage(Response("Soon"), watched(lambda: agent(stream))[1])
    assert answer.tool_calls == (ToolCall("track", {"order": 7}, {"days": 3}),)
    assert answer.usage == Usage(2000, 200)
    assert answer.config["temperature"] == 0.5
    assert answer.config["model"] == answer.config["resolved_model"]


def test_what_a_target_reported_is_kept(model):
    own = Response("a", tool_calls=(), usage=Usage(1), cost_usd=2.0, config={"model": "mine"})
    assert add_observed_usage(own, watched(chat)[1]) == own


def test_a_stream_arrives_piece_by_piece(model):
    first_read = threading.Event()
    waits = []
    model.before_event = lambda number: number == 1 and waits.append(first_read.wait(5))

    def read():
        for _ in openai.OpenAI().chat.completions.create(**BODY, stream=True):
            first_read.set()

    assert watched(read)[1][0].replayable
    assert waits == [True]


def test_a_stream_that_is_left_early_has_no_cost_and_is_not_replayed(model):
    go_on = threading.Event()
    model.before_event = lambda number: number == 2 and go_on.wait(5)

    def peek():
        with httpx2.stream("POST", url("/v1/messages"), json={**BODY, "stream": True}) as reply:
            return next(reply.iter_lines())

    _, [call] = watched(peek)
    go_on.set()
    assert (call.replayable, call.usage, call.cost_usd) == (False, None, None)


@pytest.mark.parametrize(
    "raw",
    [
        Raw(200, b"<html>", "text/html"),
        Raw(200, b"\xff\xfe"),
        Raw(200, b"{}"),
        Raw(200, b"[" * 100_000),
        Raw(200, b'{"choices": [{"message": 7}], "usage": {"prompt_tokens": -1}}'),
        Raw(200, b'{"error": {"code": 502}}'),
        Raw(200, b"data: {broken\n\n", "text/event-stream"),
        Raw(200, b"", "text/event-stream"),
        Raw(200, b'data: {"error": {}, "type": "error"}\n\ndata: [DONE]\n\n', "text/event-stream"),
        Raw(200, b'{"choices": [{"message": {"content": "sk-made-up-for-tests"}}]}'),
        Raw(400),
        Raw(429),
    ],
    ids=lambda raw: f"{raw.status} {raw.body[:24]}",
)
def test_a_reply_that_is_unreadable_or_an_error_is_passed_on_and_never_replayed(model, raw):
    model.answer = lambda asked: raw
    headers = {"authorization": "Bearer sk-made-up-for-tests"}
    reply, [call] = watched(lambda: httpx2.post(url(), json=BODY, headers=headers))
    assert (reply.status_code, reply.content) == (raw.status, raw.body)
    lost = raw.status == 429 or b"502" in raw.body
    assert (call.replayable, call.reply, call.lost) == (False, None, lost)


def test_a_dropped_connection_is_a_lost_call_and_a_time_out_is_not(model):
    def attempt():
        with pytest.raises(httpx2.TransportError):
            httpx2.post(url(), json=BODY, timeout=0.05)

    model.delay = 0.3
    assert [call.lost for call in watched(attempt)[1]] == [False]
    model.stop()
    assert [call.lost for call in watched(attempt)[1]] == [True]


def test_a_clients_hooks_run_on_a_replayed_call_and_count_for_its_identity(model):
    statuses = []

    def post(route):
        hooks = {
            "request": [lambda request: request.headers.update({"x-route": route})],
            "response": [lambda reply: statuses.append(reply.status_code)],
        }
        with httpx.Client(event_hooks=hooks) as client:
            return client.post(url(), json=BODY).elapsed

    _, calls = watched(lambda: post("large"))
    assert watched(lambda: post("large"), calls)[1][0].replayed
    assert not watched(lambda: post("small"), calls)[1][0].replayed
    assert statuses == [200, 200, 200]


def test_equal_requests_of_one_sample_get_their_own_replies(model):
    words = iter(["one", "two", "three"])
    model.answer = lambda asked: next(words)
    _, calls = watched(lambda: [chat(), chat()])
    assert watched(lambda: [chat(), chat(), chat()], calls)[0] == ["one", "two", "three"]


def test_an_application_in_this_process_is_no_model_whatever_its_path(model):
    def application(environ, start_response):
        start_response("200 OK", [])
        return [chat().encode()]

    def post():
        with httpx2.Client(transport=httpx2.WSGITransport(application)) as client:
            return client.post("http://app.test/v1/chat/completions", json=BODY).text

    text, [call] = watched(post)
    assert text == "Hello from Northwind" and call.usage == Usage(1000, 100)


def test_other_traffic_and_calls_outside_a_step_are_left_alone(model):
    _, calls = watched(chat)
    assert watched(lambda: httpx2.post(url("/search"), json={"query": "Hello"}), calls)[1] == ()
    assert chat() == "Hello from Northwind"
    assert len(model.requests()) == 3


def test_a_library_is_wrapped_when_it_is_imported_and_not_before(model):
    script = f"""
import sys
from digline.llm.clients.wrapping import wrap_clients
from digline.llm.replay.step import Step
def target():
    import httpx
    httpx.post({url()!r}, json={BODY!r})
wrap_clients()
print(sorted(sys.modules.keys() & {{"httpx", "httpx2", "genai_prices"}}))
step = Step(target)
step()
print(len(step.finish()))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.split() == ["[]", "1"], printed.stderr
