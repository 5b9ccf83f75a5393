"""The one HTTP client, which the provider SDKs use too."""

from __future__ import annotations

import atexit
import contextlib
import functools
import ipaddress
import logging
import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.transport.secrets import expand, has_variables

if TYPE_CHECKING:
    import httpx2

#: When the request that is under way must have ended, on the clock of `time.monotonic`.
_END: ContextVar[float | None] = ContextVar("digline_request_end", default=None)
LOGGERS = (
    *("httpx2", "httpcore2.connection", "httpcore2.http11", "httpcore2.proxy", "httpcore2.socks"),
    *("openai._base_client", "openai._retry", "anthropic._base_client"),
)


def client(url: str = "") -> httpx2.Client:
    """The client for `url`. Loopback is reached directly, whatever proxy the environment names.

    It keeps no cookies, so that no case inherits another's session, and follows no redirect.
    """
    return _client(direct=is_loopback(url))


def is_loopback(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


@functools.cache
def _client(direct: bool) -> httpx2.Client:
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    import httpx2

    class Timed(httpx2.SyncByteStream):
        """The client's time-out is for one read, so a reply that trickles in would never end."""

        def __init__(self, response: httpx2.Response) -> None:
            self._stream: Any = response.stream
            response.stream = self

        def __iter__(self) -> Iterator[bytes]:
            for chunk in self._stream:
                if (end := _END.get()) and time.monotonic() > end:
                    raise httpx2.ReadTimeout("the reply did not end in time")
                yield chunk

        def close(self) -> None:
            self._stream.close()

    for name in LOGGERS:
        logging.getLogger(name).addFilter(lambda record: _END.get() is None)
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64)
    shared = httpx2.Client(
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        event_hooks={"response": [Timed]},
        limits=limits,
        # A client that is given its transport reads no proxy from the environment.
        transport=httpx2.HTTPTransport(limits=limits) if direct else None,
    )
    atexit.register(shared.close)
    return shared


@contextlib.contextmanager
def one_request(seconds: float) -> Iterator[float]:
    """Ends the request in time, and keeps its URL and headers out of the log that pytest prints."""
    token = _END.set(time.monotonic() + seconds)
    try:
        yield seconds
    finally:
        _END.reset(token)


def check_url(url: object, what: str) -> None:
    """Refuse a bad URL now, unless part of it is to come from the environment."""
    text = values.text(url, what)
    if not has_variables(text, what):
        full_url(text, what)


def full_url(written: str, what: str) -> str:
    url = expand(written, what)
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        sound = sound and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        sound = False
    if not sound or re.search(r"\s", parts.netloc) or url != url.strip():
        raise UsageError(
            f"{what} must be an address that starts with http:// or https://", key=what
        )
    return url


def header_value(value: str, what: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{what} must be one line of ASCII text", key=what)
    return value.strip()
