"""A sample's calls are whole, or are known to be in doubt."""

import asyncio
import json
import os
import socket
import urllib.request
from urllib.parse import urlsplit

import httpx
import pytest
import requests
import urllib3

from digline.llm.clients.unread_traffic import why_unread
from tests.support.steps import watch

BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
DATA = json.dumps(BODY).encode()
NAMED = b'{"model": "m", "input": "a"}'


@pytest.mark.parametrize(
    ("address", "body", "doubt"),
    [
        ("https://api.openai.com/v1/vector_stores/a/search", b"{}", "other_api"),
        ("https://api.openai.com/v1/responses/compact", NAMED, "compaction"),
        ("https://api.openai.com/v1/responses", None, "upload"),
        ("https://bedrock-agent-runtime.eu-west-1.amazonaws.com/agents/a", b"{}", "other_api"),
        ("https://models.example/v1/audio/transcriptions", None, "audio"),
        ("https://models.example/v1/completions", b'{"model": "m", "prompt": "a"}', "completions"),
        ("https://models.example/v1/models/m:predict", b"{}", "other_api"),
        ("https://models.example/guardrail/a/version/1/apply", b"{}", "other_api"),
        ("https://models.example/v2/chat", DATA, "other_api"),
        ("https://api.anthropic.com/v1/messages/count_tokens", DATA, None),
        ("https://api.openai.com/v1/traces/ingest", b"{}", None),
        ("https://shop.example/cars", b'{"model": "Panda", "year": 2012}', None),
        ("https://shop.example/orders/7/complete", b"{}", None),
        ("https://chat.example/messages", b'{"text": "Hello"}', None),
        ("https://chat.example/messages", None, None),
    ],
)
def test_which_traffic_is_a_models(address, body, doubt):
    assert why_unread(address, [], body) == doubt


def url(path="/chat/completions"):
    return os.environ["OPENAI_BASE_URL"] + path


def request_bytes():
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: {urlsplit(url()).netloc}\r\n"
    return f"{head}Content-Length: {len(DATA)}\r\n\r\n".encode() + DATA


def by_socket(data=None):
    with socket.create_connection(("127.0.0.1", urlsplit(url()).port)) as connection:
        connection.sendall(data or request_bytes())
        connection.recv(1)


async def by_asyncio():
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url()).port)
    writer.write(request_bytes())
    await reader.read(1)
    writer.close()


@pytest.mark.parametrize(
    ("ask", "doubts"),
    [
        (lambda: urllib.request.urlopen(url(), DATA).read(), ["urllib"]),
        (lambda: urllib3.request("POST", url(), json=BODY), ["urllib3"]),
        (by_socket, ["socket"]),
        (by_asyncio, ["socket"]),
        (
            lambda: by_socket(b"GET /v1/realtime HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"),
            ["websocket"],
        ),
        (lambda: requests.post(url("/images/generations"), data=NAMED), ["images"]),
        (
            lambda: httpx.post(
                url(), content=iter([DATA]), headers={"content-length": str(len(DATA))}
            ),
            ["upload"],
        ),
        (lambda: urllib.request.urlopen(url("/search"), b'{"query": "a"}').read(), []),
        (lambda: by_socket(b"POST http://[ HTTP/1.1\r\nContent-Length: x\r\n\r\n"), []),
    ],
)
def test_a_call_that_cannot_be_read_is_named_once(model, ask, doubts):
    assert [call.doubt for call in watch(ask).calls] == doubts


BY_URLLIB = """
import os, urllib.request
def answer(question):
    app.CLIENT.embeddings.create(model="text-embedding-3-small", input=question)
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": question}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, json.dumps(body).encode()) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
"""


def test_nothing_is_filled_in_and_no_cause_is_named_from_some_of_the_calls(project, app, model):
    app.suite("replay=True", body="return answer(case.id)", more=BY_URLLIB)
    project.promote()
    model.answer = lambda asked: "Sorry"
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*cannot read calls through urllib*gateway*"])
    assert "same replies" not in result.stdout.str()
    answer = app.samples("parcel")[0].response
    assert (answer.cost_usd, answer.tool_calls, answer.config) == (None, None, {})


def test_a_conversation_with_one_turn_in_doubt_has_no_totals(project, app, model):
    body = "return (answer if len(case.messages) > 1 else app.ask)(case.id)"
    cases, checks = "[Case('a', turns=['Hello', 'Again'])]", "[ToolNotCalled('wipe')]"
    app.suite(checks=checks, body=body, cases=cases, more=BY_URLLIB)
    assert project.pytest().ret != 0
    answer = app.samples("a")[0].response
    assert [turn.cost_usd for turn in answer.turns] == [0.0035, None]
    assert (answer.cost_usd, answer.usage, answer.tool_calls) == (None, None, None)


WORKER = """
client, queue, workers = openai.AsyncOpenAI(), asyncio.Queue(), []
first_asked, second_answered = asyncio.Event(), asyncio.Event()
async def chat(text):
    sent = [{"role": "user", "content": text}]
    await client.chat.completions.create(model="gpt-4o", messages=sent)
async def work():
    while True:
        text, done = await queue.get()
        await asyncio.create_task(chat(text))
        done.set()
async def by_a_worker(id):
    if id == "a":
        workers.append(asyncio.create_task(work()))
    else:
        await first_asked.wait()
    queue.put_nowait((id, done := asyncio.Event()))
    await done.wait()
    await take_turns(id)
    return "Northwind"
async def by_its_own_task(id):
    async def own():
        await (first_asked.wait() if id == "b" else asyncio.sleep(0.05))
        await chat(id)
        await take_turns(id)
    await asyncio.create_task(own())
    return "Northwind"
async def take_turns(id):
    (first_asked if id == "a" else second_answered).set()
    await second_answered.wait()
    await asyncio.sleep(0.05 if id == "a" else 0)
"""


@pytest.mark.parametrize(("way", "doubts"), [("by_a_worker", ("worker",)), ("by_its_own_task", ())])
def test_a_worker_puts_all_that_it_may_have_served_in_doubt(project, app, model, way, doubts):
    body, cases = f"return await {way}(case.id)", "[Case('a'), Case('b')]"
    app.suite("concurrency=2", body=body, cases=cases, more=WORKER)
    project.pytest()
    assert app.run().header.totals.model_calls.doubts == doubts
    assert app.run().header.totals.model_calls.live == 2
    costs = [app.samples(id)[0].response.cost_usd for id in "ab"]
    assert costs == [None if doubts else 0.0035] * 2


def test_a_suite_that_replays_and_sees_no_call_says_what_to_do(project):
    project.suite(settings="replay=True")
    project.pytest().stdout.fnmatch_lines(["*no model call was seen*gateway*"])


CACHED = """
def cached(id):
    if not (kept := pathlib.Path(f"{id}.cache")).exists():
        kept.write_text(app.ask(id))
    return kept.read_text()
"""


def test_a_live_run_that_asked_nobody_is_not_green_in_ci(project, app, model):
    app.suite("replay=True, answers='repository'", body="return cached(case.id)", more=CACHED)
    project.promote()
    assert project.pytest("--digline-ci").ret == 0
    for flags, is_green in (["--digline-ci"], False), ([], True):
        result = project.pytest("--digline-live", *flags)
        assert (result.ret == 0) == is_green
        result.stdout.fnmatch_lines(["*this live run made no model call*cache*"])

    project.promote("--digline-live")
    for kept in project.path.glob("*.cache"):
        kept.unlink()
    model.requests()
    assert (project.pytest().ret, model.requests()) == (0, [])
