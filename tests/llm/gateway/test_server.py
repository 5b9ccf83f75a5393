"""The gateway as a proxy, before a mock."""

import socket
import threading
from functools import partial

import httpx2
import pytest

from digline import RefusedError
from digline.core.records.documents import Sample
from digline.llm.gateway.address import choose_address
from digline.llm.gateway.dispatcher import Dispatcher, sample_variables
from digline.llm.gateway.server import Gateway
from digline.llm.replay.step import Step
from tests.support.model_server import Raw
from tests.support.recordings import replies_of

BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
CHAT = "OPENAI_BASE_URL", "/chat/completions", BODY


@pytest.fixture
def gateway(model):
    running = Gateway(choose_address(""))
    yield running
    running.close()


@pytest.fixture(scope="module")
def client():
    with httpx2.Client(trust_env=False, verify=False) as made:
        yield made


def chat_url(gateway):
    return gateway.variables()["OPENAI_BASE_URL"] + "/chat/completions"


def test_a_request_needs_the_secret_and_a_vendor(gateway, model, client):
    address = gateway.address
    for url, status in [
        (f"http://{address.authority}/openai/chat/completions", 403),
        (f"http://{address.authority}/{address.secret[:-1]}/openai/chat/completions", 403),
        (f"{address.url}/nobody/chat/completions", 404),
        (f"{address.url}/openai/%2e%2e/chat/completions", 400),
    ]:
        reply = client.post(url, json=BODY)
        assert (reply.status_code, address.secret in reply.text) == (status, False)
    assert model.requests() == []


def test_a_request_and_its_reply_pass_unchanged(gateway, model, client):
    model.gzip = True
    headers = {"x-api-key": "a-key", "baggage": "digline=1,user=7"}
    reply = client.post(chat_url(gateway) + "?v=1", json=BODY, headers=headers)
    assert reply.json()["choices"][0]["message"]["content"] == "Hello"
    [asked] = model.requests()
    assert (asked.path, asked.body) == ("/v1/chat/completions?v=1", BODY)
    assert (asked.headers["x-api-key"], asked.headers["baggage"]) == ("a-key", "user=7")
    assert f"http://{asked.headers['host']}" == model.url

    model.answer = lambda asked: Raw(429)
    reply = client.post(chat_url(gateway), json=BODY)
    assert (reply.status_code, reply.json()) == (429, {"error": {"message": "no"}})
    model.down = True
    assert client.post(chat_url(gateway), json=BODY).status_code == 502


def test_a_stream_is_passed_on_as_it_comes_and_breaks_when_its_source_does(gateway, model, client):
    read = threading.Event()

    def break_off(number):
        if number == 1:
            read.wait(20)
            raise ConnectionError

    model.before_event = break_off
    with client.stream("POST", chat_url(gateway), json={**BODY, "stream": True}) as reply:
        pieces = reply.iter_bytes()
        assert b"assistant" in next(pieces)
        read.set()
        with pytest.raises(httpx2.TransportError):
            list(pieces)


def test_the_upstream_is_hung_up_on_when_the_application_hangs_up(gateway, client, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        gateway.read_environment()
        with pytest.raises(httpx2.ReadTimeout):
            client.post(chat_url(gateway), json=BODY, timeout=httpx2.Timeout(5, read=0.5))
        silent.settimeout(10)
        with silent.accept()[0] as connection:
            connection.settimeout(10)
            assert b"Hello" in b"".join(iter(lambda: connection.recv(4096), b""))


def test_a_variable_that_points_at_the_gateway_keeps_its_meaning(
    gateway, model, client, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", gateway.variables()["OPENAI_BASE_URL"])
    gateway.read_environment()
    assert client.post(chat_url(gateway), json=BODY).status_code == 200
    assert [asked.path for asked in model.requests()] == ["/v1/chat/completions"]


def test_the_gateway_is_reached_past_a_proxy(gateway, model, monkeypatch):
    monkeypatch.setenv("http_proxy", model.url)
    monkeypatch.setenv("no_proxy", "a.test")
    assert gateway.variables()["NO_PROXY"] == "a.test,127.0.0.1"


def test_an_address_that_is_taken_is_refused(gateway):
    with pytest.raises(RefusedError, match="listen on the address in DIGLINE_GATEWAY"):
        Gateway(gateway.address)


def call_in_a_step(gateway, client, to=CHAT, **settings):
    """The gateway's reply to one call of a target, and the model calls of that step."""
    dispatcher = Dispatcher(gateway, own_addresses=True)

    def target(case):
        variable, path, body = to
        return client.post(sample_variables()[variable] + path, json=body)

    step = Step(partial(dispatcher.wrap(target), None), **settings)
    with dispatcher.serving():
        try:
            reply = step()
        finally:
            calls = step.finish()
    return reply, calls


def test_a_steps_edit_reaches_the_model_and_is_what_is_recorded(gateway, model, client):
    edited = {**BODY, "messages": [{"role": "user", "content": "A longer greeting"}]}
    _, [call] = call_in_a_step(gateway, client, edit=lambda request: edited)
    assert [asked.body for asked in model.requests()] == [edited]
    assert "A longer greeting" in call.request


def test_a_reply_that_never_came_is_a_dropped_call(gateway, model, client):
    model.down = True
    reply, [call] = call_in_a_step(gateway, client)
    assert (reply.status_code, call.dropped, call.replayable) == (502, True, False)


def test_a_replayed_reply_has_bedrocks_token_counts(gateway, model, client):
    model.answer = lambda asked: "Hello"
    to = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "/model/meta.llama3/invoke", {"prompt": "Hello"}
    live, calls = call_in_a_step(gateway, client, to)
    replies = replies_of(Sample("a", 0, model_calls=calls))
    again, [call] = call_in_a_step(gateway, client, to, replies=replies)
    name = "x-amzn-bedrock-input-token-count"
    assert call.replayed and again.headers.get(name) == live.headers[name]
