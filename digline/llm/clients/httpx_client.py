"""Wraps the clients of httpx and httpx2, through which most SDKs send.

The wrapped method is the one that hands a request to the transport. So the application's event
hooks, authentication and redirects run on a replayed call as on a live one, and the request that
digline sees is the one that would leave.
"""

from __future__ import annotations

import datetime
import functools
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any

from digline.llm.clients.entry import Sending, begin_in_process
from digline.llm.replay.exchanges import OutgoingCall, Replay
from digline.llm.replay.step import is_watched
from digline.transport.watching import IF_LIVE

#: These call an application in this process, whose own requests are the ones to see.
_IN_PROCESS = ("ASGITransport", "WSGITransport", "_TestClientTransport")
_NETWORK = ("HTTPTransport", "AsyncHTTPTransport")


def wrap(library: Any) -> None:
    if not hasattr(library, "AsyncClient"):  # a module of the application's, by the same name
        return
    send, send_async = library.Client._send_single_request, library.AsyncClient._send_single_request

    class Tapped(_TappedStream, library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        pass

    class Replayed(_ReplayedStream, library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        pass

    def replayed_response(replay: Replay, request: Any) -> Any:
        headers, stream = replay.headers, Replayed(replay.chunks)
        response = library.Response(200, headers=headers, stream=stream, request=request)
        response.elapsed = datetime.timedelta(milliseconds=replay.call.duration_ms)
        return response

    def tap(call: OutgoingCall | None, response: Any) -> Any:
        if call is None:
            return response
        headers, is_read = response.headers, response.is_stream_consumed
        encoding = "" if is_read else headers.get("content-encoding", "")
        kind, is_real = headers.get("content-type", ""), "network_stream" in response.extensions
        call.answered(response.status_code, kind, encoding, headers, from_network=is_real)
        if is_read:  # a transport gave the whole body at once
            call.received(response.content)
            call.ended()
        else:
            response.stream = Tapped(response.stream, call)
        return response

    @functools.wraps(send)
    def watched_send(client: Any, request: Any) -> Any:
        if (transport := _watched_transport(client, request)) is None:
            return send(client, request)
        call = _begin(library, request, transport)
        if isinstance(call, Replay):
            call.wait()
            return replayed_response(call, request)
        with Sending(call):
            return tap(call, send(client, _to_send(library, request, call)))

    @functools.wraps(send_async)
    async def watched_send_async(client: Any, request: Any) -> Any:
        if (transport := _watched_transport(client, request)) is None:
            return await send_async(client, request)
        call = _begin(library, request, transport)
        if isinstance(call, Replay):
            await call.wait_async()
            return replayed_response(call, request)
        with Sending(call):
            return tap(call, await send_async(client, _to_send(library, request, call)))

    library.Client._send_single_request = watched_send
    library.AsyncClient._send_single_request = watched_send_async


def _watched_transport(client: Any, request: Any) -> str | None:
    """The kind of transport that `request` goes to, or None when it needs no look."""
    if is_watched(request.method):
        kind = _transport_kind(client._transport_for_url(request.url))
        if kind not in _IN_PROCESS:
            return kind
    if refusal := IF_LIVE.get():
        raise refusal
    return None


def _begin(library: Any, request: Any, transport: str) -> Replay | OutgoingCall | None:
    # Any other body can be read only once.
    body = request.read() if isinstance(request.stream, library.ByteStream) else None
    timeout = request.extensions.get("timeout", {}).get("read")
    url, headers = str(request.url), request.headers.raw
    call = begin_in_process(url, headers, body, timeout, transport=transport)
    if call is None and (refusal := IF_LIVE.get()):
        raise refusal
    return call


def _to_send(library: Any, request: Any, call: OutgoingCall | None) -> Any:
    if call is None or call.edited is None:
        return request
    headers = [pair for pair in request.headers.raw if pair[0].lower() != b"content-length"]
    return library.Request(
        "POST", request.url, headers=headers, content=call.edited, extensions=request.extensions
    )


def _transport_kind(transport: Any) -> str:
    """Empty for the library's own. One that passes requests on is named with what it holds."""
    kind = type(transport).__name__
    if kind in _NETWORK:
        return ""
    held = getattr(transport, "__dict__", {}).values()
    inner = [type(each).__name__ for each in held if type(each).__name__.endswith("Transport")]
    return "/".join([kind, *inner])


class _TappedStream:
    """A reply's body, which is passed on piece by piece, and copied to its `OutgoingCall`."""

    def __init__(self, stream: Any, call: OutgoingCall) -> None:
        self._stream = stream
        self._call = call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._stream:
                self._call.received(chunk)
                yield chunk
        except Exception as exc:
            self._call.ended(exc)
            raise
        self._call.ended()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._stream)
        try:
            async for chunk in chunks:
                self._call.received(chunk)
                yield chunk
        except Exception as exc:
            self._call.ended(exc)
            raise
        finally:
            close: Callable[[], Any] | None = getattr(chunks, "aclose", None)
            if close and chunks is not self._stream:
                await close()
        self._call.ended()

    def close(self) -> None:
        self._call.closed()
        self._stream.close()

    async def aclose(self) -> None:
        self._call.closed()
        await self._stream.aclose()


class _ReplayedStream:
    """A recorded reply's body. A stream comes in the pieces that it came in."""

    def __init__(self, chunks: Sequence[bytes]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        yield from self._chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._chunks:
            yield chunk
