"""Reads the reply of a model call in any of the APIs, streamed or not."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from digline.core.records.model_calls import Api, ModelCall
from digline.core.records.response import Usage
from digline.llm.apis import sse
from digline.llm.apis.gemini import read_gemini
from digline.llm.apis.replies import ModelReply, read_chat, read_messages, read_responses
from digline.llm.apis.stream_assembly import assemble_reply
from digline.llm.apis.usage import ReportedUsage, read_usage

_JUST_READ: dict[str, ModelReply] = {}
_MOST_REMEMBERED = 16


class _Embeddings(msgspec.Struct):
    data: list[Any]
    model: str | None = None
    usage: dict[str, Any] | None = None


def _read_embeddings(reply: object) -> ModelReply:
    """It has no text: vectors differ in their last digits from one call to the next."""
    read = msgspec.convert(reply, _Embeddings)
    metered = read_usage({"completion_tokens": 0, **(read.usage or {})})
    if metered.usage is None and type(total := (read.usage or {}).get("total_tokens")) is int:
        metered = ReportedUsage(Usage(total))
    return ModelReply("", model=read.model, metered=metered)


_READERS = {
    "chat": read_chat,
    "responses": read_responses,
    "embeddings": _read_embeddings,
    "messages": read_messages,
    "gemini": read_gemini,
}


def read_body(api: Api, body: Any) -> ModelReply | None:
    """The reply in a decoded body. None when it is an error, or is not what `api` defines."""
    try:
        return None if _is_error(body) else _READERS[api](body)
    except msgspec.ValidationError:
        return None


def read_events(api: Api, events: Sequence[sse.Event]) -> ModelReply | None:
    """The reply in a stream. None when that holds an error."""
    chunks = [event.data for event in events if isinstance(event.data, dict)]
    if any(map(_is_error, chunks)):
        return None
    return read_body(api, chunks if api == "gemini" else assemble_reply(chunks))


def _is_error(body: Any) -> bool:
    if isinstance(body, list):
        return any(map(_is_error, body))
    return isinstance(body, dict) and bool(body.get("error") or body.get("type") == "error")


def remember(text: str, reply: ModelReply) -> None:
    """Spare `reply_of` reading a reply again that has just been read, and stored as `text`."""
    if len(_JUST_READ) >= _MOST_REMEMBERED:
        _JUST_READ.clear()
    _JUST_READ[text] = reply


def reply_of(call: ModelCall) -> ModelReply | None:
    """The reply that a stored call got, if it has one."""
    if call.reply is None:
        return None
    if reply := _JUST_READ.pop(call.reply, None):
        return reply
    try:
        if call.streamed:
            return read_events(call.api, sse.unpack(call.reply))
        return read_body(call.api, msgspec.json.decode(call.reply))
    except (msgspec.DecodeError, RecursionError, LookupError, TypeError):  # it was edited by hand
        return None


def reply_text(call: ModelCall) -> str:
    """What the model said and which tools it asked for, without the ids that are new each time."""
    reply = reply_of(call)
    if reply is None:
        return ""
    asked = (f"{c.tool}({json.dumps(c.arguments, ensure_ascii=False)})" for c in reply.tool_calls)
    return "\n".join(filter(None, [reply.text, *asked]))
