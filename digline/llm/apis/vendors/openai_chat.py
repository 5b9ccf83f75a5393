"""OpenAI's chat completions, which most other servers speak too."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from digline.llm.apis import parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.parts import Body, ToolResult, object_at, objects, result_value
from digline.llm.apis.replies import (
    UNFINISHED,
    Envelope,
    FunctionCall,
    ModelReply,
    ReplyPart,
    build_reply,
    finish_of,
)

#: They say who asks and which cache to try. openai-agents draws the cache's key anew for each run.
LABELS = frozenset({"user", "safety_identifier", "metadata", "prompt_cache_key"})

_SEARCH_FIELDS = ("web_search_options", "search_parameters", "enable_search")
_SPLITS = {"messages": parts.messages, "tools": parts.tools("function", "custom")}


class _Message(Struct):
    """The assistant's message in a choice."""

    content: str | list[ReplyPart | str] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[ReplyPart] | None = None
    function_call: FunctionCall | None = None
    audio: Any = None
    images: Any = None


class _Choice(Struct):
    """One answer in a completion."""

    message: dict[str, Any] | None = None
    finish_reason: str | None = None


class _Completion(Envelope):
    """A whole reply."""

    choices: Annotated[list[_Choice], Meta(min_length=1)]


def _read(reply: object) -> ModelReply:
    completion = msgspec.convert(reply, _Completion)
    choice = completion.choices[0]
    if choice.message is None and finish_of(choice.finish_reason) == "whole":
        raise msgspec.ValidationError("a choice has no message")
    message = msgspec.convert(choice.message or {}, _Message)
    content = message.content if isinstance(message.content, list) else [message.content or ""]
    said = [ReplyPart("text", each) if isinstance(each, str) else each for each in content]
    if thinking := message.reasoning_content or message.reasoning:
        said.append(ReplyPart("thinking", thinking=thinking))
    if message.refusal:
        said.append(ReplyPart("refusal", refusal=message.refusal))
    said += message.tool_calls or []
    if message.function_call and not message.tool_calls:
        said.append(ReplyPart(function=message.function_call))
    if message.audio or message.images:
        said.append(ReplyPart("audio" if message.audio else "image"))
    echoed = {key: value for key, value in (choice.message or {}).items() if value is not None}
    read = build_reply(completion, said, choice.finish_reason, [{"role": "assistant", **echoed}])
    return read.with_fees(unpriced=server_state.searches_unasked(completion.model))


def _assemble(events: Sequence[Body]) -> Body | None:
    """Only the first choice is kept, but the reply is unfinished while any choice is."""
    if not any("choices" in event for event in events):
        return None
    reply: Body = {}
    message: Body = {"role": "assistant", "content": ""}
    calls: dict[object, Body] = {}
    reasons: dict[int, str | None] = {0: None}
    for event in events:
        reply |= {key: value for key, value in event.items() if value}
        for choice in event.get("choices") or ():
            index = choice.get("index") or 0
            reasons[index] = choice.get("finish_reason") or reasons.get(index)
            if index == 0:
                _add_delta(message, calls, choice.get("delta") or {})
    message["tool_calls"] = list(calls.values())
    reason = reasons[0] if all(reasons.values()) else UNFINISHED
    return {**reply, "choices": [{"message": message, "finish_reason": reason}]}


def _add_delta(message: Body, calls: dict[object, Body], delta: Body) -> None:
    for key in ("content", "refusal", "reasoning", "reasoning_content"):
        if isinstance(delta.get(key), str):
            message[key] = message.get(key, "") + delta[key]
    message |= {key: delta[key] for key in ("audio", "images") if delta.get(key)}
    for piece in delta.get("tool_calls") or ():
        call = calls.setdefault(piece.get("index", len(calls)), {})
        call["id"] = call.get("id") or piece.get("id")
        for kind, key in (("function", "arguments"), ("custom", "input")):
            if part := piece.get(kind):
                so_far = call.setdefault(kind, {"name": "", key: ""})
                so_far["name"] = so_far["name"] or part.get("name") or ""
                so_far[key] += part.get(key) or ""


def _depends_on_server(body: Body) -> bool:
    return (
        server_state.names_held_state(body)
        or server_state.has_hosted_tool(body.get("tools"), server_state.is_own_function)
        or server_state.points_outside(body.get("messages"))
    )


def _handles(body: Body) -> Iterator[object]:
    yield body.get("previous_response_id")  # some gateways take it here too
    for message in objects(body.get("messages")):
        if "audio" in message:
            yield object_at(message, "audio").get("id")


def _tool_results(body: Body) -> Iterator[ToolResult]:
    for message in objects(body.get("messages")):
        if message.get("role") == "tool":
            id = str(message.get("tool_call_id") or "")
            yield ToolResult(id, result_value(message.get("content")))


API = Api(
    name="chat",
    provider="openai",
    path=re.compile(r"/chat/completions/?$"),
    is_request=lambda body: isinstance(body.get("messages"), list),  # Azure's URL names the model
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=_depends_on_server,
    read=_read,
    handles=_handles,
    labels=LABELS,
    tool_results=_tool_results,
    has_uncounted_fee=lambda body: any(body.get(f) not in (None, False) for f in _SEARCH_FIELDS),
    is_reply=lambda reply: "choices" in reply,
    assemble=_assemble,
    is_last=lambda event: event.data == "[DONE]",
    owes_usage=lambda body: bool(object_at(body, "stream_options").get("include_usage")),
)
