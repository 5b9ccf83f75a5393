"""The one way in for a request, from any client and from the gateway."""

from __future__ import annotations

from functools import lru_cache
from urllib.parse import urlsplit

import msgspec

from digline.core.records.doubts import Doubt
from digline.llm.apis.base import Api
from digline.llm.clients.unread_traffic import note_model_host, why_unread
from digline.llm.replay.exchanges import OutgoingCall, Replay
from digline.llm.replay.requests import Headers, ModelRequest, api_at, model_request
from digline.llm.replay.step import Step, begin_unattributed, current_step, doubt_all
from digline.transport.watching import IF_LIVE, SENDING, is_gateway


def begin_in_process(
    url: str,
    headers: Headers,
    body: bytes | None,
    timeout: float | None,
    *,
    transport: str = "",
    edits: bool = True,
) -> Replay | OutgoingCall | None:
    """`begin_call` for a request that `is_watched`, as one of the caller's step."""
    if is_gateway(url):
        return None
    step = current_step()
    return begin_call(
        "POST",
        url,
        headers,
        body,
        timeout,
        step=step,
        untied="thread",
        transport=transport,
        edits=edits,
    )


def begin_call(
    method: str,
    url: str,
    headers: Headers,
    body: bytes | None,
    timeout: float | None = None,
    *,
    step: Step | None,
    untied: Doubt = "gateway",
    transport: str = "",
    edits: bool = True,
) -> Replay | OutgoingCall | None:
    """A reply to give, a live call to feed, or None for a request that is only passed on.

    :param body: None when it cannot be read before it is sent.
    :param timeout: How many seconds the client waits for a reply, or for a stream's next piece.
    :param step: Whose request it is. With none, every running step gets the doubt `untied`.
    :param transport: The kind of the client's transport, where that may be a stub.
    :param edits: False when the step's edit has been made already.
    """
    if method != "POST":
        return None
    step = step if step and step.is_running else None
    request = read_request(url, headers, body, transport)
    if request is None:
        if why := why_unread(url, headers, body):
            note_unread(why, step)
        return None
    note_model_host(request.address)
    edited = edit_body(request, step) if edits else None
    if edited is not None:
        request = read_request(url, headers, edited, transport) or request
    call = step.begin_call(request, timeout) if step else begin_unattributed(request, untied)
    if isinstance(call, OutgoingCall):
        call.edited = edited
        if refusal := IF_LIVE.get():
            call.ended(refusal)
            if step:
                step.withdraw(call)
            raise refusal
    return call


def read_request(
    url: str, headers: Headers, body: bytes | None, transport: str = ""
) -> ModelRequest | None:
    """The request, if it is a call of an API that digline reads."""
    api = _api_of(url)
    return model_request(api, url, headers, body, transport) if api and body else None


@lru_cache(maxsize=64)
def _api_of(url: str) -> Api | None:
    return api_at(urlsplit(url).path)


def edit_body(request: ModelRequest, step: Step | None) -> bytes | None:
    """The body that `step` sends in place of the request's own, if any."""
    body = step.edit(request) if step and step.edit else None
    return None if body is None else msgspec.json.encode(body)


def note_unread(why: Doubt, step: Step | None) -> None:
    """Note model traffic that digline cannot read."""
    if step:
        step.note_unread_call(why)
    else:
        doubt_all(why)


class Sending:
    """The time in which a request is with its transport. An exception ends its `call`."""

    def __init__(self, call: OutgoingCall | None) -> None:
        self._call = call

    def __enter__(self) -> None:
        self._token = SENDING.set(True)

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        SENDING.reset(self._token)
        if self._call and exception is not None:
            self._call.ended(exception)
