"""A model call that goes out, from its request to the `ModelCall` that is stored."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from digline.core.records.model_calls import ModelCall
from digline.llm.apis import sse
from digline.llm.prices.call_cost import call_cost
from digline.llm.replay.call_replies import read_body, read_events, remember
from digline.llm.replay.requests import ModelRequest, hide_secrets
from digline.llm.replay.server_state import depends_on_server

#: A reply beyond this many bytes is passed on, and not kept.
LONGEST_REPLY = 64_000_000


class LiveCall:
    """Collects a reply as the application reads it. Nothing is parsed until `record`.

    :param step_started: When its target or check began, on the clock of `time.perf_counter`.
        None when the call could not be attributed to one.
    """

    def __init__(self, request: ModelRequest, step_started: float | None) -> None:
        self.request = request
        #: Undoes the reply's content encoding.
        self.decode: Callable[[bytes], bytes] = bytes
        self._attributed = step_started is not None
        self._started = time.perf_counter()
        self._step_started = step_started or self._started
        self._finished: float | None = None
        self._status: int | None = None
        self._streamed = self._read_to_end = self._dropped = False
        self._body = bytearray()

    def answered(self, status: int, content_type: str) -> None:
        self._status = status
        self._streamed = "text/event-stream" in content_type

    def received(self, chunk: bytes) -> None:
        if len(self._body) <= LONGEST_REPLY:
            self._body += chunk

    def ended(self, exception: BaseException | None = None) -> None:
        """The body came to its end, or `exception` ended the call."""
        self._read_to_end = exception is None
        kinds = {kind.__name__ for kind in type(exception).__mro__}
        self._dropped = bool(kinds & {"NetworkError", "RemoteProtocolError"})
        self.closed()

    def closed(self) -> None:
        self._finished = self._finished or time.perf_counter()

    @property
    def is_over(self) -> bool:
        return self._finished is not None

    def record(self) -> ModelCall:
        """The call as it stands. A reply that cannot be read leaves it without one."""
        request = self.request
        call = ModelCall(
            request.api,
            request.url_digest,
            request.headers_digest,
            request.model,
            request.text,
            streamed=self._streamed,
            status=self._status,
            dropped=self._dropped,
            replayable=False,
            made_at=int(time.time()),
            start_ms=round((self._started - self._step_started) * 1000, 1),
            duration_ms=round(((self._finished or time.perf_counter()) - self._started) * 1000, 1),
        )
        if call.billed and len(self._body) <= LONGEST_REPLY:
            with contextlib.suppress(Exception):  # the server's text may be wrong in any way
                call = self._with_reply(call)
        if self._attributed:
            return call
        return replace(call, request=None, reply=None, replayable=False, unattributed=True)

    def _with_reply(self, call: ModelCall) -> ModelCall:
        request = self.request
        text = self.decode(bytes(self._body)).decode()
        if self._streamed:
            events = sse.parse(text)
            reply, text = read_events(call.api, events), sse.pack(events)
            # Token counts come last, so those of a stream that was left early are too low.
            ended = self._read_to_end or sse.is_last(events[-1])
            if not (reply and ended and reply.finish != "broken"):
                return call
        else:
            body = msgspec.json.decode(text)
            reply, text = read_body(call.api, body), msgspec.json.encode(body).decode()
            if reply is None:
                return call
        remember(text, reply)
        echoes_a_key = hide_secrets(request.secrets, text) != text
        sound = call.status == 200 and reply.finish != "broken" and not echoes_a_key
        return replace(
            call,
            reply=None if echoes_a_key else text,
            replayable=sound and not depends_on_server(request),
            usage=reply.metered.usage,
            cost_usd=call_cost(reply.metered, request.address, reply.model, request.model),
        )
