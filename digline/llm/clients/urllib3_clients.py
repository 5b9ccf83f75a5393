"""Wraps requests and botocore, which both hand their callers a response of urllib3's."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from digline.llm.clients.entry import Sending, begin_in_process, edit_body, read_request
from digline.llm.replay.exchanges import OutgoingCall, Replay
from digline.llm.replay.requests import Headers
from digline.llm.replay.step import current_step, is_watched


def wrap_requests(adapters: Any) -> None:
    """Wrap the adapter, so that a session's hooks, authentication and redirects run as ever."""
    send = adapters.HTTPAdapter.send

    @functools.wraps(send)
    def watched_send(
        adapter: Any, request: Any, stream: Any = False, timeout: Any = None, *args: Any, **kw: Any
    ) -> Any:
        if not is_watched(request.method):
            return send(adapter, request, stream, timeout, *args, **kw)
        headers, body = _raw_headers(request.headers), _raw_body(request.body)
        call = begin_in_process(request.url, headers, body, _read_timeout(timeout))
        if isinstance(call, Replay):
            call.wait()
            return adapter.build_response(request, _replayed_response(call))
        if call and call.edited is not None:
            request = request.copy()
            request.prepare_body(call.edited, None)
        with Sending(call):
            response = send(adapter, request, stream, timeout, *args, **kw)
            if call:
                _tap(call, response.raw)
            return response

    adapters.HTTPAdapter.send = watched_send


def wrap_botocore(module: Any) -> None:
    """Wrap the endpoint, so that boto3's events, retries and parsers run as ever."""
    from botocore.awsrequest import AWSResponse  # type: ignore[import-untyped]

    create_request, send = module.Endpoint.create_request, module.Endpoint._send

    @functools.wraps(create_request)
    def create_edited_request(endpoint: Any, params: Any, *args: Any, **kwargs: Any) -> Any:
        """The body is edited before it is signed."""
        step = current_step()
        if step and step.edit and is_watched(params["method"]):
            headers, body = _raw_headers(params["headers"]), _raw_body(params["body"])
            request = read_request(params["url"], headers, body)
            if request and (edited := edit_body(request, step)):
                params = {**params, "body": edited}
        return create_request(endpoint, params, *args, **kwargs)

    @functools.wraps(send)
    def watched_send(endpoint: Any, request: Any) -> Any:
        if not is_watched(request.method):
            return send(endpoint, request)
        headers, body = _raw_headers(request.headers), _raw_body(request.body)
        timeout = _read_timeout(getattr(endpoint.http_session, "_timeout", None))
        call = begin_in_process(request.url, headers, body, timeout, edits=False)
        if isinstance(call, Replay):
            call.wait()
            raw = _replayed_response(call)
            return AWSResponse(request.url, 200, raw.headers, raw)
        with Sending(call):
            response = send(endpoint, request)
            if call and request.stream_output:
                _tap(call, response.raw)
            elif call:  # botocore has read it
                _note_head(call, response.raw, is_decoded=False)
                call.received(response.content)
                call.ended()
            return response

    module.Endpoint.create_request = create_edited_request
    module.Endpoint._send = watched_send


def _raw_headers(headers: Mapping[Any, Any]) -> Headers:
    return [(_as_bytes(name), _as_bytes(value)) for name, value in headers.items()]


def _as_bytes(text: object) -> bytes:
    return text if isinstance(text, bytes) else str(text).encode(errors="replace")


def _raw_body(body: object) -> bytes | None:
    """None for a file or a generator, which can be read only once."""
    if isinstance(body, bytearray):
        return bytes(body)
    return _as_bytes(body or b"") if isinstance(body, bytes | str | None) else None


def _read_timeout(timeout: Any) -> float | None:
    """From a number, a pair of them, or urllib3's `Timeout`."""
    seconds = timeout[-1] if isinstance(timeout, tuple) else getattr(timeout, "_read", timeout)
    return seconds if isinstance(seconds, int | float) else None


def _replayed_response(replay: Replay) -> Any:
    import urllib3

    content = b"".join(replay.chunks)
    headers = {**replay.headers, "content-length": str(len(content))}
    raw: Any = urllib3.HTTPResponse(
        io.BytesIO(content), headers, 200, reason="OK", preload_content=False
    )

    def stream(amt: int | None = 2**16, decode_content: bool | None = None) -> Iterator[bytes]:
        """A stream comes in the pieces that it came in."""
        for chunk in replay.chunks:
            size = amt or len(chunk)
            for start in range(0, len(chunk), size):
                if piece := raw.read(min(size, len(chunk) - start)):
                    yield piece

    raw.stream = stream
    return raw


def _note_head(call: OutgoingCall, raw: Any, *, is_decoded: bool) -> None:
    headers = raw.headers
    encoding = "" if is_decoded else headers.get("content-encoding", "")
    is_real = getattr(raw, "_pool", None) is not None
    call.answered(raw.status, headers.get("content-type", ""), encoding, headers, is_real)


def _tap(call: OutgoingCall, raw: Any) -> None:
    """Copy the body of urllib3's response to `call`, in whichever way it is read."""
    _note_head(call, raw, is_decoded=True)
    stream, read_chunked, close = raw.stream, raw.read_chunked, raw.close

    def copy(piece: bytes, decode_content: bool | None) -> None:
        if not (raw.decode_content if decode_content is None else decode_content):
            _note_head(call, raw, is_decoded=False)
        if piece:
            call.received(piece)

    def tap_read(read: Callable[..., bytes], *, reads_all: bool) -> Callable[..., bytes]:
        def tapped(amt: int | None = None, decode_content: bool | None = None, **kw: Any) -> bytes:
            with Sending(call):
                piece = read(amt, decode_content, **kw)
            copy(piece, decode_content)
            if (amt is None and reads_all) or (amt != 0 and not piece):
                call.ended()
            return piece

        return tapped

    def tapped_chunks(
        amt: int | None = None, decode_content: bool | None = None
    ) -> Iterator[bytes]:
        try:
            for piece in read_chunked(amt, decode_content):
                copy(piece, bool(decode_content))
                yield piece
        except Exception as exc:
            call.ended(exc)
            raise
        call.ended()

    def tapped_stream(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        yield from stream(*args, **kwargs)  # it reads through the methods that are tapped
        call.ended()

    def tapped_close() -> None:
        call.closed()
        close()

    raw.read = tap_read(raw.read, reads_all=True)
    if hasattr(raw, "read1"):
        raw.read1 = tap_read(raw.read1, reads_all=False)
    raw.read_chunked, raw.stream, raw.close = tapped_chunks, tapped_stream, tapped_close
