"""A model call that goes out, from its request to the `ModelCall` that is stored."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from digline.core.records.model_calls import ModelCall
from digline.core.records.response import Usage
from digline.llm.apis import packed_events
from digline.llm.apis.base import is_error
from digline.llm.apis.framing import Event
from digline.llm.apis.replies import UNFINISHED, ModelReply
from digline.llm.apis.usage import ReportedUsage
from digline.llm.matching.credentials import hide_secrets
from digline.llm.matching.drawn_ids import has_drawn_id
from digline.llm.prices.call_cost import call_cost
from digline.llm.replay.requests import ModelRequest
from digline.transport.compression import decompress
from digline.transport.faults import is_passing_error

#: A reply beyond this many bytes is passed on, and not kept.
LONGEST_REPLY = 64_000_000
#: The stub of a client that looks like any other, so that no client gets its replies again.
_PATCHED = "patched"
#: What each client raises when a connection cannot be made, or breaks.
_DROPS = {
    *("NetworkError", "RemoteProtocolError", "ConnectionError", "ConnectionClosedError"),
    *("IncompleteRead", "ClientOSError", "ServerDisconnectedError", "ClientPayloadError"),
}


class LiveCall:
    """Collects a reply as the application reads it. Nothing is parsed until `record`.

    :param step_started: When its target or check began, on the clock of `time.perf_counter`.
        None when the call could not be attributed to one.
    """

    def __init__(self, request: ModelRequest, step_started: float | None) -> None:
        self.request = request
        self._attributed = step_started is not None
        self._started = time.perf_counter()
        self._step_started = step_started or self._started
        self._finished: float | None = None
        self._status: int | None = None
        self._streamed = self._read_to_end = self._dropped = False
        self._encoding = ""
        self._headers: Mapping[str, str] = {}
        self._from_network = True
        self._body = bytearray()

    def answered(
        self,
        status: int,
        content_type: str,
        encoding: str = "",
        headers: Mapping[str, str] | None = None,
        from_network: bool = True,
    ) -> None:
        """The head of the reply has come.

        :param encoding: The content encoding that `received` will get the body in.
        :param headers: They are looked up by their names in lower case.
        :param from_network: False when it may be a stub's.
        """
        self._status = status
        self._streamed = self.request.api.framing.content_type.partition(";")[0] in content_type
        self._encoding, self._headers, self._from_network = encoding, headers or {}, from_network

    def received(self, chunk: bytes) -> None:
        if len(self._body) <= LONGEST_REPLY:
            self._body += chunk

    def ended(self, exception: BaseException | None = None) -> None:
        """The body came to its end, or `exception` ended the call."""
        self._read_to_end = exception is None
        self._dropped = exception is not None and _is_drop(exception)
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
            request.api.name,
            request.url_digest,
            request.headers_digest,
            request.model,
            request.text,
            body_digest=request.body_digest,
            masked_url_digest=request.masked_url_digest,
            stub=None if self._from_network else request.transport or _PATCHED,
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
        api = self.request.api
        content = decompress(bytes(self._body), self._encoding)
        if not self._streamed:
            body = msgspec.json.decode(content)
            reply = api.read_body(body)
            if reply is None:
                return _with_errors(call, [body])
            return self._with_answer(call, reply, msgspec.json.encode(body).decode())
        events = api.framing.parse(content)
        reply = api.read_stream(events)
        if reply is None:
            return _with_errors(call, [event.data for event in events])
        if reply.reason == UNFINISHED or not self._has_ended(events, reply):
            return call
        return self._with_answer(call, reply, packed_events.pack(events))

    def _has_ended(self, events: list[Event], reply: ModelReply) -> bool:
        """Token counts come last, so those of a stream that was left early are too low."""
        api = self.request.api
        is_counted = reply.metered.usage is not None or not api.owes_usage(self.request.body)
        return api.is_last(events[-1]) or (self._read_to_end and is_counted)

    def _with_answer(self, call: ModelCall, reply: ModelReply, text: str) -> ModelCall:
        request, fields = self.request, self.request.fields
        metered = reply.metered if reply.metered.usage else self._usage_in_headers(reply.metered)
        if request.api.has_uncounted_fee(fields):
            metered = replace(metered, unpriced=True)
        echoes_a_key = hide_secrets(request.secrets, text) != text
        sound = call.status == 200 and reply.finish != "broken" and not echoes_a_key
        # The next sample has another id, and would be given this one.
        sound = sound and not has_drawn_id(f"{reply.text} {reply.asked}")
        cost = None
        with contextlib.suppress(Exception):  # a fault in the price list must not lose the reply
            cost = call_cost(metered, request.address, reply.model, request.model)
        return replace(
            call,
            reply=None if echoes_a_key else text,
            replayable=sound and not request.api.depends_on_server(fields),
            empty=reply.is_empty,
            calls_no_tool=not (reply.asked or echoes_a_key),
            resolved_model=None if reply.asked or echoes_a_key else reply.model,
            has_extras=metered.has_extras,
            usage=metered.usage,
            cost_usd=cost,
        )

    def _usage_in_headers(self, metered: ReportedUsage) -> ReportedUsage:
        counts = [self._headers.get(name, "") for name in self.request.api.usage_in_headers or ()]
        if not counts or not counts[0].isdecimal():
            return metered
        return replace(metered, usage=Usage(*(int(count or 0) for count in counts)))


def _is_drop(exception: BaseException) -> bool:
    kinds = {kind.__name__ for kind in type(exception).__mro__}
    return bool(kinds & _DROPS) and not any("Timeout" in kind for kind in kinds)


def _with_errors(call: ModelCall, bodies: list[object]) -> ModelCall:
    """An overload that is reported after a status of 200 is as much the provider's doing."""
    errors = [body for body in bodies if is_error(body)]
    return replace(call, dropped=True) if any(map(is_passing_error, errors)) else call
