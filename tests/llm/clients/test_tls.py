"""Vendors speak TLS, under which a request passes other code on its way to the socket."""

import asyncio
import json
import ssl
import urllib.request

import aiohttp
import httpx
import pytest
import requests
import trustme

from tests.support.model_server import ModelServer
from tests.support.steps import watch

BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello " * 20_000}]}
DATA = json.dumps(BODY).encode()
PATH = "/v1/chat/completions"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = ModelServer(tls)
    server.trusted = str(tmp_path_factory.mktemp("tls") / "authority.pem")
    authority.cert_pem.write_to_path(server.trusted)
    server.tls = ssl.create_default_context(cafile=server.trusted)
    yield server
    server.stop()


def by_httpx(server):
    return httpx.post(server.url + PATH, json=BODY, verify=server.tls, trust_env=False).json()


async def by_async_httpx(server):
    async with httpx.AsyncClient(verify=server.tls, trust_env=False) as client:
        return (await client.post(server.url + PATH, json=BODY)).json()


def by_requests(server):
    return requests.post(server.url + PATH, json=BODY, verify=server.trusted).json()


async def by_aiohttp(server):
    async with aiohttp.ClientSession() as session:
        return await (await session.post(server.url + PATH, json=BODY, ssl=server.tls)).json()


def by_urllib(server):
    return urllib.request.urlopen(server.url + PATH, DATA, context=server.tls).read()


async def by_asyncio(server):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.server_port, ssl=server.tls)
    writer.write(f"POST {PATH} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(DATA)}\r\n\r\n".encode())
    writer.write(DATA)
    await reader.read(1)
    writer.transport.abort()


@pytest.mark.parametrize("ask", [by_httpx, by_async_httpx, by_requests, by_aiohttp])
def test_a_wrapped_client_is_seen_once_and_replayed(server, ask):
    live = watch(lambda: ask(server))
    assert [(call.doubt, call.stub, call.replayable) for call in live.calls] == [(None, None, True)]
    assert len(server.requests()) == 1
    assert watch(lambda: ask(server), live.calls).value == live.value
    assert server.requests() == []


@pytest.mark.parametrize(("ask", "doubt"), [(by_urllib, "urllib"), (by_asyncio, "socket")])
def test_a_call_that_cannot_be_read_is_named_once(server, ask, doubt):
    assert [call.doubt for call in watch(lambda: ask(server)).calls] == [doubt]
    assert len(server.requests()) == 1
