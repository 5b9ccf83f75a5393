"""Wraps aiohttp's client, as the innermost of a request's middlewares.

A replayed reply comes over a connection in memory, so aiohttp itself builds the response.
"""

from __future__ import annotations

import functools
from contextvars import ContextVar
from typing import Any

from digline.llm.clients.entry import Sending, begin_in_process
from digline.llm.replay.exchanges import OutgoingCall, Replay
from digline.llm.replay.step import is_watched
from digline.transport.watching import setting

_REPLAY: ContextVar[Replay | None] = ContextVar("digline_aiohttp_replay", default=None)


def wrap(client: Any) -> None:
    if not hasattr(client, "build_client_middlewares"):  # before 3.12, its calls are only noticed
        return
    from aiohttp.connector import BaseConnector, Connection

    request, connect = client.ClientSession._request, BaseConnector.connect

    @functools.wraps(request)
    async def watched_request(session: Any, method: str, *args: Any, **options: Any) -> Any:
        if is_watched(method.upper()):
            own = options.get("middlewares")
            own = session._middlewares if own is None else own
            decompresses = options.get("auto_decompress")
            watch = functools.partial(
                _watch,
                timeout=_timeouts(options.get("timeout", session.timeout)),
                decompresses=session.auto_decompress if decompresses is None else decompresses,
            )
            options["middlewares"] = (*(own or ()), watch)
        return await request(session, method, *args, **options)

    @functools.wraps(connect)
    async def connect_or_replay(connector: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        if (replay := _REPLAY.get()) is None:
            return await connect(connector, request, *args, **kwargs)
        protocol = connector._factory()
        protocol.connection_made(_NoTransport())
        protocol.force_close()
        protocol.data_received(_as_http(replay))
        return Connection(connector, request.connection_key, protocol, connector._loop)

    client.ClientSession._request = watched_request
    BaseConnector.connect = connect_or_replay  # type: ignore[method-assign, assignment]


def _timeouts(timeout: Any) -> tuple[float | None, float | None]:
    """The seconds that the client waits for the whole reply, and for each piece of it."""
    if isinstance(timeout, int | float):
        return timeout or None, None
    return getattr(timeout, "total", None) or None, getattr(timeout, "sock_read", None) or None


async def _watch(
    request: Any, send: Any, *, timeout: tuple[float | None, float | None], decompresses: bool
) -> Any:
    if not is_watched(request.method):  # it was redirected
        return await send(request)
    whole = timeout[0]
    headers = [(name.encode(), value.encode()) for name, value in request.headers.items()]
    body = getattr(request.body, "_value", request.body)
    shortest = min(filter(None, timeout), default=None)
    body = bytes(body) if isinstance(body, bytes | bytearray) else None
    call = begin_in_process(str(request.url), headers, body, shortest)
    if isinstance(call, Replay):
        if whole and call.call.duration_ms > whole * 1000:
            import asyncio

            await asyncio.sleep(call.call.duration_ms / 1000)  # aiohttp ends it, as it would live
        await call.wait_async()
        with Sending(None), setting(_REPLAY, call):
            return await send(request)
    if call and call.edited is not None:
        await request.update_body(call.edited)
    with Sending(call):
        response = await send(request)
        if call:
            _tap(call, response, decompresses)
        return response


def _tap(call: OutgoingCall, response: Any, is_decoded: bool) -> None:
    """Copy to `call` what has arrived of the body, and the rest as it does."""
    headers, reader = response.headers, response.content
    encoding = "" if is_decoded else headers.get("content-encoding", "")
    call.answered(response.status, headers.get("content-type", ""), encoding, headers)
    call.received(b"".join(getattr(reader, "_buffer", ())))
    if reader.is_eof() or reader.exception():
        call.ended(reader.exception())
        return

    class Tapped(type(reader)):  # type: ignore[misc]
        __slots__ = ()

        def feed_data(self, data: bytes, *args: Any) -> Any:
            call.received(data)
            return super().feed_data(data, *args)

        def set_exception(self, exc: BaseException, *args: Any) -> None:
            call.ended(exc)
            super().set_exception(exc, *args)

    # The parser holds this very reader, which has no room for an attribute.
    reader.__class__ = Tapped
    reader.on_eof(call.ended)


def _as_http(replay: Replay) -> bytes:
    headers = "".join(f"{name}: {value}\r\n" for name, value in replay.headers.items())
    head = f"HTTP/1.1 200 OK\r\n{headers}transfer-encoding: chunked"
    chunks = (b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (*replay.chunks, b""))
    return b"".join([head.encode(), b"\r\n\r\n", *chunks])


class _NoTransport:
    """Takes a request, and sends it nowhere."""

    def write(self, data: object) -> None:
        pass

    writelines = write

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return default

    def get_write_buffer_size(self) -> int:
        return 0

    def is_closing(self) -> bool:
        return False

    def close(self) -> None:
        pass

    abort = pause_reading = resume_reading = close
