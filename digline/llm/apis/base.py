"""What digline has to know of a model's API. Each module of `vendors` has one such value."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from digline.llm.apis.framing import SERVER_SENT_EVENTS, Event, Framing
from digline.llm.apis.parts import Body, RequestPart, ToolResult
from digline.llm.apis.replies import ModelReply


class Api(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    """One vendor's format of requests and replies, on whichever host it is served.

    :param name: Stored with each call, so it never changes.
    :param provider: The `provider` setting of an answer that came through it.
    :param path: Found in the path of its requests. A group `model` names the model.
    :param is_request: Whether a body has its shape. A chat service has a /messages too.
    :param parts: A request's prompt, messages, tools and settings.
    :param depends_on_server: Whether a request means more than it holds, as when it names a stored
        prompt or a hosted tool. Such a request is never replayed.
    :param read: Reads a decoded reply, with its tokens. It raises `msgspec.ValidationError` for
        one that the API does not define.
    :param handles: The ids by which a request names earlier replies that the server keeps. It is
        replayed only together with those. What is no text among them is ignored.
    :param header_fields: Headers that stand for fields. `depends_on_server` and
        `has_uncounted_fee` find them in the body, and a `model` that the URL names too.
    :param labels: The top-level fields that only route or label a request.
    :param settings: The object that holds a request's temperature and the like.
    :param tool_results: The results of tools that a request sends back, in order.
    :param embeds: Whether the model of this name gives vectors here, and so no answer.
    :param has_uncounted_fee: Whether a request is charged for what its reply will not tell.
    :param stable_text: A request's JSON without the ids that a client drew at random.
    :param is_reply: Whether what an application answered is a reply in this API, and so is held
        to its rules.
    :param assemble: Joins a stream's events into what `read` takes, or gives None when they are
        not this API's. A stream that breaks off has the finish reason `UNFINISHED`.
    :param is_last: Whether nothing follows an event, so that a client may hang up.
    :param owes_usage: Whether a request's stream is sure to count its tokens after its finish
        reason, so that one which closes without them has broken off.
    :param usage_in_headers: The headers that count the tokens of input and of output, where a
        reply's body may not.
    """

    name: str
    provider: str
    path: re.Pattern[str]
    is_request: Callable[[Body], bool]
    parts: Callable[[Body], Iterable[RequestPart]]
    depends_on_server: Callable[[Body], bool]
    read: Callable[[Any], ModelReply]
    handles: Callable[[Body], Iterable[object]] = lambda body: ()
    header_fields: tuple[str, ...] = ()
    labels: frozenset[str] = frozenset()
    settings: Callable[[Body], Mapping[str, Any]] = lambda body: body
    tool_results: Callable[[Body], Iterable[ToolResult]] = lambda body: ()
    embeds: Callable[[str], bool] = lambda model: False
    has_uncounted_fee: Callable[[Body], bool] = lambda body: False
    stable_text: Callable[[str], str] = lambda text: text
    is_reply: Callable[[Body], bool] = lambda reply: False
    framing: Framing = SERVER_SENT_EVENTS
    assemble: Callable[[Sequence[Body]], Any] = lambda events: None
    is_last: Callable[[Event], bool] = lambda event: False
    owes_usage: Callable[[Body], bool] = lambda body: False
    usage_in_headers: tuple[str, str] | None = None

    def without_labels(self, body: Body) -> Body:
        return {field: value for field, value in body.items() if field not in self.labels}

    def read_body(self, body: Any) -> ModelReply | None:
        """The reply in a decoded body. None when it is an error, or is not what the API defines."""
        try:
            return None if body is None or is_error(body) else self.read(body)
        except msgspec.ValidationError:
            return None

    def read_stream(self, events: Sequence[Event]) -> ModelReply | None:
        """The reply in a stream. None when that holds an error."""
        if any(event.name == "error" or is_error(event.data) for event in events):
            return None
        return self.read_body(self.join_events([event.data for event in events]))

    def join_events(self, events: Iterable[Any]) -> Any:
        """What `assemble` gives for the objects among `events`, whatever they hold."""
        try:
            return self.assemble([event for event in events if isinstance(event, dict)])
        except (LookupError, TypeError, AttributeError):
            return None


def is_error(body: Any) -> bool:
    """Whether a decoded body, or an event's data, reports an error."""
    if isinstance(body, list):
        return any(map(is_error, body))
    return isinstance(body, dict) and bool(body.get("error") or body.get("type") == "error")
