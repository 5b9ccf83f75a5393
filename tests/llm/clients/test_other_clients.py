"""requests, boto3 and aiohttp are seen and replayed, and so is work that is sent to a thread."""

import asyncio
import contextlib
import functools
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import aiohttp
import boto3
import botocore.config
import httpx
import pytest
import requests

from digline import Usage
from digline.engine.execution.loops import Loops
from tests.support.steps import watch

BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
STREAM = {**BODY, "stream": True}
CLAUDE = "anthropic.claude-3-haiku-20240307-v1:0"
CONVERSE = {"modelId": CLAUDE, "messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
INVOKE = {"modelId": CLAUDE, "body": json.dumps({"max_tokens": 9, "messages": BODY["messages"]})}


@pytest.fixture(autouse=True)
def no_instance_metadata(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def url():
    return os.environ["OPENAI_BASE_URL"] + "/chat/completions"


@functools.cache
def aws():
    return boto3.Session("made-up-id", "made-up-secret", region_name="us-east-1")


def bedrock():
    config = botocore.config.Config(retries={"total_max_attempts": 1})
    return aws().client("bedrock-runtime", endpoint_url=os.environ["MODEL_URL"], config=config)


def by_httpx():
    return httpx.post(url(), json=BODY, verify=False).json()


def by_requests():
    return requests.post(url(), json=BODY).json()


def by_requests_in_pieces():
    return list(requests.post(url(), json=STREAM, stream=True).iter_content(None))


def by_requests_raw():
    return requests.post(url(), json=STREAM, stream=True).raw.read()


def by_requests_until_done():
    with requests.post(url(), json=STREAM, stream=True) as response:
        return list(iter(response.iter_lines().__next__, b"data: [DONE]"))


async def by_aiohttp():
    async with aiohttp.ClientSession() as session, session.post(url(), json=BODY) as response:
        return await response.json()


async def by_aiohttp_streamed(**options):
    async with aiohttp.ClientSession(**options) as session:
        return [line async for line in (await session.post(url(), json=STREAM)).content]


def by_converse():
    return bedrock().converse(**CONVERSE)["output"]


def by_converse_stream():
    return list(bedrock().converse_stream(**CONVERSE)["stream"])


def by_invoke():
    return json.load(bedrock().invoke_model(**INVOKE)["body"])


def by_invoke_stream():
    events = bedrock().invoke_model_with_response_stream(**INVOKE)["body"]
    return [json.loads(event["chunk"]["bytes"]) for event in events]


def in_a_pool():
    with ThreadPoolExecutor() as pool:
        return pool.submit(by_requests).result()


async def in_the_loops_executor():
    return await asyncio.get_running_loop().run_in_executor(None, by_requests)


def in_diglines_executor():
    with contextlib.closing(Loops()) as loops:
        return loops.inline().run_until_complete(in_the_loops_executor())


def plain(value):
    """A recording keeps what a stream said, and not the spaces or the padding in its JSON."""
    if isinstance(value, bytes):
        value = value.splitlines()
    if isinstance(value, list) and isinstance(value[0], bytes):
        events = (piece[5:] for piece in value if piece.startswith(b"data: {"))
        return [json.loads(event)["choices"] for event in events]
    return value


@pytest.mark.parametrize(
    "ask",
    [
        *(by_requests, by_requests_in_pieces, by_requests_raw, by_requests_until_done),
        *(by_aiohttp, by_aiohttp_streamed),
        *(by_converse, by_converse_stream, by_invoke, by_invoke_stream),
        *(in_a_pool, in_the_loops_executor, in_diglines_executor),
    ],
)
def test_a_call_is_seen_and_replayed(model, ask):
    model.before_event = lambda number: time.sleep(0.002)
    live = watch(ask)
    assert [call.usage for call in live.calls] == [Usage(1000, 100)]
    assert "Northwind" in str(live.value)
    again = watch(ask, live.calls)
    assert plain(again.value) == plain(live.value)
    assert ([call.replayed for call in again.calls], len(model.requests())) == (["approved"], 1)


@pytest.mark.parametrize("ask", [by_requests, by_aiohttp])
def test_a_compressed_reply_is_read(model, ask):
    model.gzip = True
    live = watch(ask)
    assert watch(ask, live.calls).value == live.value
    assert len(model.requests()) == 1


@pytest.mark.parametrize("ask", [by_httpx, by_requests, by_aiohttp, by_converse])
def test_an_edit_changes_what_is_sent_and_what_is_recorded(model, ask):
    def edit(request):
        return json.loads(request.text.replace("Hello", "Good morning"))

    edited = watch(ask, edit=edit)
    assert "Good morning" in model.requests()[0].text
    assert watch(ask, edited.calls, edit).calls[0].replayed
    assert not watch(ask, edited.calls).calls[0].replayed


@pytest.mark.parametrize("ask", [by_requests, by_aiohttp, by_converse])
def test_a_dropped_connection_is_the_providers_doing(model, ask):
    async def attempt():
        with contextlib.suppress(Exception):
            await ask() if asyncio.iscoroutinefunction(ask) else ask()

    model.down = True
    assert [call.lost for call in watch(attempt).calls] == [True]


def test_a_stream_that_is_slower_than_aiohttps_total_times_out_in_a_replay_too(model):
    model.before_event = lambda number: time.sleep(0.04)
    live = watch(by_aiohttp_streamed)
    with pytest.raises(TimeoutError):
        watch(lambda: by_aiohttp_streamed(timeout=aiohttp.ClientTimeout(total=0.2)), live.calls)


def test_a_pool_gets_none_of_the_applications_own_context(model):
    user = ContextVar("user", default="nobody")

    def ask():
        user.set("somebody")
        with ThreadPoolExecutor() as pool:
            return pool.submit(user.get).result()

    assert watch(ask).value == "nobody"


class Retrying(httpx.BaseTransport):
    def __init__(self, inner):
        self.inner = inner

    def handle_request(self, request):
        return self.inner.handle_request(request)


@pytest.mark.parametrize("around", [lambda transport: transport, Retrying])
def test_a_stubs_reply_is_replayed_only_to_a_stub(model, around):
    def through(transport):
        return lambda: httpx.Client(transport=around(transport)).post(url(), json=BODY).json()

    reply = by_requests()
    stub = through(httpx.MockTransport(lambda request: httpx.Response(200, json=reply)))
    stubbed = watch(stub).calls
    assert watch(stub, stubbed).calls[0].replayed
    assert not watch(through(httpx.HTTPTransport(verify=False)), stubbed).calls[0].replayed
    assert not watch(by_requests, stubbed).calls[0].replayed


def test_a_project_with_no_suite_is_untouched(project):
    test = """
        import concurrent.futures, socket, sys
        def test_plain():
            assert not hasattr(concurrent.futures.ThreadPoolExecutor.submit, "__wrapped__")
            assert not hasattr(socket.socket.sendall, "__wrapped__")
            assert not [name for name in sys.modules if name.startswith("digline.llm")]
    """
    project.write("test_plain.py", test)
    assert project.spawn().ret == 0
