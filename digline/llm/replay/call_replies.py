"""The reply of a stored model call: as digline reads it, and as a client gets it again."""

from __future__ import annotations

import json

import msgspec

from digline.core.records.model_calls import ModelCall
from digline.llm.apis import packed_events
from digline.llm.apis.catalogue import api_named
from digline.llm.apis.replies import ModelReply


def reply_of(call: ModelCall) -> ModelReply | None:
    """The reply that a stored call got, if it has one."""
    api = api_named(call.api)
    if call.reply is None or api is None:
        return None
    try:
        if call.streamed:
            return api.read_stream(packed_events.unpack(call.reply))
        return api.read_body(msgspec.json.decode(call.reply))
    except (msgspec.DecodeError, RecursionError, LookupError, TypeError):  # it was edited by hand
        return None


def reply_text(call: ModelCall) -> str:
    """What the model said and which tools it asked for, without the ids that are new each time."""
    reply = reply_of(call)
    if reply is None:
        return ""
    asked = (f"{c.tool}({json.dumps(c.arguments, ensure_ascii=False)})" for c in reply.tool_calls)
    return "\n".join(filter(None, [reply.text, *asked]))


def replayed_headers(call: ModelCall) -> dict[str, str]:
    """The headers of a recorded reply beside its content type: those that count its tokens."""
    api = api_named(call.api)
    if not (api and api.usage_in_headers and call.usage) or call.streamed:
        return {}
    counts = call.usage.input_tokens, call.usage.output_tokens
    return dict(zip(api.usage_in_headers, map(str, counts), strict=True))


def replayed_body(call: ModelCall) -> tuple[str, list[bytes]]:
    """The content type and the body of a recorded reply. A stream has a piece for each event."""
    api, reply = api_named(call.api), call.reply or ""
    if api and call.streamed:
        return api.framing.content_type, list(map(api.framing.render, packed_events.unpack(reply)))
    return "application/json; charset=utf-8", [reply.encode()]
