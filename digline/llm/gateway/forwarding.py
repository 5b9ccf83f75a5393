"""Sends a request on to a model's server."""

from __future__ import annotations

import contextlib
import logging
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import urlsplit

import httpx2

from digline.transport.connection import LOGGERS, is_loopback

Headers = list[tuple[bytes, bytes]]

#: These describe one connection, and end with it.
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade http2-settings expect host".split()
)
#: The application decides how long it waits for a reply, by hanging up.
_TIMEOUT = httpx2.Timeout(None, connect=30)


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> Headers:
    """The headers that a proxy passes on, without those named in `dropped`."""
    lowered = ((name.lower(), value) for name, value in headers)
    return [each for each in lowered if each[0] not in _HOP_BY_HOP and each[0] not in dropped]


class Forwarder:
    """The connections to the upstreams. It keeps no cookies and follows no redirect.

    Each request under way has a client to itself, since the time that httpx takes to pick a
    connection grows with the square of the number in its pool.
    """

    def __init__(self) -> None:
        self._idle: dict[str, list[httpx2.AsyncClient]] = defaultdict(list)
        self._tls = httpx2.create_ssl_context()
        httpx2.AsyncHTTPTransport(self._tls)  # or the first call would wait for its imports
        for name in (*LOGGERS, "uvicorn.error"):
            logging.getLogger(name).addFilter(_is_worth_logging)

    @contextlib.asynccontextmanager
    async def send(
        self, method: str, url: str, headers: Headers, body: bytes
    ) -> AsyncIterator[httpx2.Response]:
        """The reply, whose body has yet to be read."""
        request = httpx2.Request(
            method, url, headers=headers, content=body, extensions={"timeout": _TIMEOUT.as_dict()}
        )
        idle = self._idle[urlsplit(url).netloc]
        client = idle.pop() if idle else self._new_client(url)
        try:
            async with contextlib.aclosing(await client.send(request, stream=True)) as response:
                yield response
        finally:
            idle.append(client)

    async def close(self) -> None:
        for clients in self._idle.values():
            for client in clients:
                await client.aclose()

    def _new_client(self, url: str) -> httpx2.AsyncClient:
        cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        return httpx2.AsyncClient(cookies=cookies, verify=self._tls, trust_env=not is_loopback(url))


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Of the gateway's own records only a crash is: httpx logs URLs, which may hold keys."""
    return bool(record.exc_info) or threading.current_thread().name != "digline-gateway"
