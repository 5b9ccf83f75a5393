"""One request at the gateway: it is replayed, or it is forwarded and its reply passed back."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
from collections.abc import Coroutine, Mapping
from typing import Any

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from digline.llm.clients.entry import begin_call
from digline.llm.gateway.address import Address
from digline.llm.gateway.forwarding import Forwarder, Headers, end_to_end
from digline.llm.gateway.tickets import Ticket, Tickets
from digline.llm.replay.exchanges import OutgoingCall, Replay
from digline.llm.replay.linked_replies import StaleReplyError
from digline.llm.replay.recorded_replies import NotRecordedError


def refusal(status: int, sentence: str) -> Response:
    """An error of the gateway's own, in the shape that SDKs show."""
    body = {"error": {"type": "digline_gateway", "message": f"digline's gateway: {sentence}"}}
    headers = {} if status >= 500 else {"x-should-retry": "false"}
    return Response(json.dumps(body), status, headers, "application/json")


class Exchange:
    """The ASGI application for one request, which is bound for `url`.

    :param baggage: What is left of that header without digline's own member.
    """

    def __init__(self, forwarder: Forwarder, url: str, baggage: str, address: Address) -> None:
        self._forwarder = forwarder
        self._url = url
        self._baggage = baggage
        self._address = address
        self._tickets: Tickets | None = None
        self._ticket: Ticket | None = None
        self._answered = False
        self.is_in_a_sample = False

    def watch(self, tickets: Tickets, ticket_id: str | None) -> None:
        """Take the request for a model call of the suite that has these `tickets`."""
        self._tickets, self._ticket = tickets, tickets.begin_call(ticket_id)
        self.is_in_a_sample = self._ticket is not None or tickets.any_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            with contextlib.suppress(ClientDisconnect):
                await self._answer(request, await request.body(), send)
        finally:
            if self._tickets and self._ticket:
                self._note_answer()
                self._tickets.end_call(self._ticket)

    def _note_answer(self) -> None:
        if self._tickets and self._ticket and not self._answered:
            self._answered = True
            self._tickets.answer_call(self._ticket)

    async def _answer(self, request: Request, body: bytes, send: Send) -> None:
        headers = end_to_end(request.headers.raw, b"baggage", b"accept-encoding", b"content-length")
        if self._baggage:
            headers.append((b"baggage", self._baggage.encode("latin-1")))
        try:
            call = self._begin(request, headers, body) if self._tickets else None
        except (NotRecordedError, StaleReplyError):
            unrecorded = refusal(400, "this sample is being repeated, and the request is new")
            return await self._reply(request, unrecorded, send)
        if isinstance(call, Replay):
            work = self._replay(request, call, send)
        else:
            body = call.edited if call and call.edited else body
            work = self._forward(request, headers, body, call, send)
        try:
            await _until_hang_up(work, request)
        finally:
            if isinstance(call, OutgoingCall):
                call.closed()

    def _begin(
        self, request: Request, headers: Headers, body: bytes
    ) -> Replay | OutgoingCall | None:
        if self._address.secret.encode() in body:  # as a credential, it is hidden in the body too
            headers = [*headers, (b"x-gateway-secret", self._address.url.encode())]
            headers.append((b"x-gateway-secret", self._address.secret.encode()))
        step = self._ticket.step if self._ticket else None
        timeout = _client_timeout(request.headers)
        return begin_call(request.method, self._url, headers, body, timeout, step=step)

    async def _reply(self, request: Request, reply: Response, send: Send) -> None:
        self._note_answer()
        await reply(request.scope, request.receive, send)

    async def _replay(self, request: Request, replay: Replay, send: Send) -> None:
        await replay.wait_async()
        await self._reply(request, Response(b"".join(replay.chunks), headers=replay.headers), send)

    async def _forward(
        self, request: Request, headers: Headers, body: bytes, call: OutgoingCall | None, send: Send
    ) -> None:
        if call and self._tickets:
            self._tickets.went_live = True
        begun = False
        try:
            async with self._forwarder.send(request.method, self._url, headers, body) as reply:
                begun = True
                await self._pass_back(reply, call, send)
        except (httpx2.HTTPError, httpx2.InvalidURL) as exc:
            if call:
                call.ended(exc)
            if not begun:  # or else the reply is left unfinished, which ends the connection
                failed = refusal(502, f"no reply from the model's server ({type(exc).__name__})")
                await self._reply(request, failed, send)
        else:
            # Only now can the application see the end of the reply, which has been recorded.
            await send({"type": "http.response.body"})

    async def _pass_back(
        self, reply: httpx2.Response, call: OutgoingCall | None, send: Send
    ) -> None:
        if call:
            kind = reply.headers.get("content-type", "")
            call.answered(reply.status_code, kind, headers=reply.headers)
        if reply.has_redirect_location and self._ticket:  # the client follows it past the gateway
            self._ticket.step.doubt("other_api")
        self._note_answer()
        headers = end_to_end(reply.headers.raw, b"content-encoding", b"content-length")
        await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
        async for chunk in reply.aiter_bytes():
            if call:
                call.received(chunk)
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        if call:
            call.ended()


async def _until_hang_up(work: Coroutine[Any, Any, None], request: Request) -> None:
    """Do `work`, unless the application stops waiting for it. The request's body has been read."""
    working = asyncio.ensure_future(work)
    hang_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, hang_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        working.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await working


def _client_timeout(headers: Mapping[str, str]) -> float | None:
    """The seconds that the client waits for a reply, which OpenAI's and Anthropic's SDKs tell."""
    said = headers.get("x-stainless-read-timeout") or headers.get("x-stainless-timeout") or ""
    return float(said) if re.fullmatch(r"\d{1,9}(\.\d+)?", said) else None
