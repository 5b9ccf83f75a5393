"""Wraps the clients of httpx and httpx2, through which the SDKs of model providers send.

The wrapped method is the one that hands a request to the transport. So the application's event
hooks, authentication and redirects run on a replayed call as on a live one, and the request that
digline sees is the one that would leave.
"""

from __future__ import annotations

import datetime
import functools
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from digline.core.records.model_calls import ModelCall
from digline.llm.replay.call_replies import replayed_body
from digline.llm.replay.live_call import LiveCall
from digline.llm.replay.requests import api_at, model_request
from digline.llm.replay.step import go_live, is_watching, replay
from digline.transport.watching import IF_LIVE, TO_APPLICATION

LIBRARIES = ("httpx", "httpx2")

#: These call an application in this process, whose own requests are the ones to see.
_IN_PROCESS = ("ASGITransport", "WSGITransport", "_TestClientTransport")

#: Set while a model call is with a transport, which may pass it on to a second client.
_SENDING: ContextVar[bool] = ContextVar("digline_sending", default=False)


def wrap_clients() -> None:
    """Wrap each library now if it has been imported, and otherwise when it is."""
    if _ON_IMPORT not in sys.meta_path:
        sys.meta_path.insert(0, _ON_IMPORT)
    for name in LIBRARIES:
        if hasattr(library := sys.modules.get(name), "AsyncClient"):
            _wrap(library)


class _WrapOnImport:
    """An import hook. Importing the libraries ahead would slow the suites that use neither."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in LIBRARIES:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name and hasattr(module, "AsyncClient"):
                    _wrap(module)

            spec.loader.exec_module = execute_and_wrap  # type: ignore[method-assign]
        return spec


_ON_IMPORT = _WrapOnImport()


def _wrap(library: Any) -> None:
    send, send_async = library.Client._send_single_request, library.AsyncClient._send_single_request
    if getattr(send, "digline_hook", None) is _ON_IMPORT:
        return

    class Tapped(_TappedStream, library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        pass

    class Replayed(_ReplayedStream, library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        pass

    def replayed(call: ModelCall, request: Any) -> Any:
        kind, chunks = replayed_body(call)
        headers = {"content-type": kind}
        response = library.Response(200, headers=headers, stream=Replayed(chunks), request=request)
        response.elapsed = datetime.timedelta(milliseconds=call.duration_ms)
        return response

    def tapped(call: LiveCall, response: Any) -> Any:
        headers = response.headers
        encoding = "" if response.is_stream_consumed else headers.get("content-encoding", "")
        call.answered(response.status_code, headers.get("content-type", ""), encoding, headers)
        if response.is_stream_consumed:  # a transport gave the whole body at once
            call.received(response.content)
            call.ended()
        else:
            response.stream = Tapped(response.stream, call)
        return response

    @functools.wraps(send)
    def watched_send(client: Any, request: Any) -> Any:
        call = _begin(library, client, request)
        if call is None:
            return send(client, request)
        if isinstance(call, ModelCall):
            return replayed(call, request)
        with _Sending(call):
            return tapped(call, send(client, request))

    @functools.wraps(send_async)
    async def watched_send_async(client: Any, request: Any) -> Any:
        call = _begin(library, client, request)
        if call is None:
            return await send_async(client, request)
        if isinstance(call, ModelCall):
            return replayed(call, request)
        with _Sending(call):
            return tapped(call, await send_async(client, request))

    vars(watched_send)["digline_hook"] = _ON_IMPORT
    library.Client._send_single_request = watched_send
    library.AsyncClient._send_single_request = watched_send_async


def _begin(library: Any, client: Any, request: Any) -> ModelCall | LiveCall | None:
    """The recorded call that answers `request`, or a live one, or None for other traffic."""
    asked = None
    api = api_at(request.url.path) if is_watching() and request.method == "POST" else None
    if api and _goes_to_a_model(library, client, request):
        asked = model_request(api, str(request.url), request.headers.raw, request.read())
    if asked and (recorded := replay(asked, request.extensions.get("timeout", {}).get("read"))):
        return recorded
    if refusal := IF_LIVE.get():
        raise refusal
    return go_live(asked) if asked else None


def _goes_to_a_model(library: Any, client: Any, request: Any) -> bool:
    return (
        not (_SENDING.get() or TO_APPLICATION.get())
        and isinstance(request.stream, library.ByteStream)  # any other body can be read only once
        and type(client._transport_for_url(request.url)).__name__ not in _IN_PROCESS
    )


class _Sending:
    """The time in which a live call is with its transport."""

    def __init__(self, call: LiveCall) -> None:
        self._call = call

    def __enter__(self) -> None:
        self._token = _SENDING.set(True)

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        _SENDING.reset(self._token)
        if exception is not None:
            self._call.ended(exception)


class _TappedStream:
    """A reply's body, which is passed on piece by piece, and copied to its `LiveCall`."""

    def __init__(self, stream: Any, call: LiveCall) -> None:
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
