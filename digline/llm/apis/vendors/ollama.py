"""Ollama's own chat and generate."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from digline.core.records.response import Usage
from digline.llm.apis import parts
from digline.llm.apis.base import Api
from digline.llm.apis.framing import JSON_LINES
from digline.llm.apis.parts import Body, ToolResult, object_at, objects, result_value
from digline.llm.apis.replies import (
    UNFINISHED,
    Envelope,
    FunctionCall,
    ModelReply,
    ReplyPart,
    build_reply,
)
from digline.llm.apis.usage import Count, ReportedUsage

LABELS = frozenset({"keep_alive"})

_SPLITS = {
    "system": parts.system_prompt,
    "messages": parts.messages,
    "prompt": parts.plain_input,
    "tools": parts.tools("function"),
    "options": parts.settings,
}


class _ToolCall(Struct):
    function: FunctionCall


class _Message(Struct):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_ToolCall] | None = None


class _Reply(Struct):
    """A chat has a `message`, and a generation has a `response`."""

    model: str
    done: bool
    done_reason: str = ""
    message: _Message = msgspec.field(default_factory=_Message)
    response: str = ""
    thinking: str = ""
    image: str = ""
    prompt_eval_count: Count = 0
    eval_count: Count | None = None


def _read(reply: object) -> ModelReply:
    whole = msgspec.convert(reply, _Reply)
    message = whole.message
    said = [
        ReplyPart("text", message.content or whole.response),
        ReplyPart("thinking", thinking=message.thinking or whole.thinking),
        *([ReplyPart("image")] if whole.image else []),
        # A result is sent back under its function's name.
        *(ReplyPart(id=c.function.name, function=c.function) for c in message.tool_calls or ()),
    ]
    reason = whole.done_reason if whole.done else UNFINISHED
    usage = None if whole.eval_count is None else Usage(whole.prompt_eval_count, whole.eval_count)
    read = build_reply(Envelope(model=whole.model), said, reason, ())
    return replace(read, metered=ReportedUsage(usage))


def _assemble(events: Sequence[Body]) -> Body | None:
    if not events or "done" not in events[-1]:
        return None
    messages = [event.get("message") or {} for event in events]
    message = {
        **{key: "".join(m.get(key, "") for m in messages) for key in ("content", "thinking")},
        "tool_calls": [call for m in messages for call in m.get("tool_calls") or ()],
    }
    texts = {key: "".join(e.get(key, "") for e in events) for key in ("response", "thinking")}
    return {**events[-1], **texts, "message": message}


def _is_request(body: Body) -> bool:
    asks = isinstance(body.get("messages"), list) or isinstance(body.get("prompt"), str)
    return asks and isinstance(body.get("model"), str)


def _settings(body: Body) -> Mapping[str, Any]:
    options = object_at(body, "options")
    return {**options, "max_tokens": options.get("num_predict"), "think": body.get("think")}


def _tool_results(body: Body) -> Iterator[ToolResult]:
    """A result that names no tool is that of the next call which has none yet."""
    waiting: list[Any] = []
    for message in objects(body.get("messages")):
        if calls := objects(message.get("tool_calls")):
            waiting = [object_at(call, "function").get("name") for call in calls]
        elif message.get("role") == "tool":
            name = message.get("tool_name") or next(iter(waiting), "")
            if name in waiting:
                waiting.remove(name)
            yield ToolResult(str(name), result_value(message.get("content")))


API = Api(
    name="ollama",
    provider="ollama",
    path=re.compile(r"/api/(chat|generate)/?$"),
    is_request=_is_request,
    parts=lambda body: parts.split_fields(body, _SPLITS),
    # A request that asks nothing is there to load the model, or to unload it.
    depends_on_server=lambda body: not (body.get("messages") or body.get("prompt")),
    read=_read,
    labels=LABELS,
    settings=_settings,
    tool_results=_tool_results,
    framing=JSON_LINES,
    assemble=_assemble,
    is_last=lambda event: isinstance(event.data, dict) and event.data.get("done") is True,
)
