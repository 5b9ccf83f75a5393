"""Anthropic's messages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from digline.core.records.response import tool_arguments
from digline.llm.apis import parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.parts import Body, ToolResult, object_at, objects, result_value
from digline.llm.apis.replies import UNFINISHED, Envelope, ModelReply, ReplyPart, build_reply

_SPLITS = {"system": parts.system_prompt, "messages": parts.messages, "tools": parts.tools()}
#: Tools that the API defines, and that the application runs.
_RUN_AT_HOME = re.compile(r"(bash|text_editor|memory|wait|(computer|browser)(_toolset)?)_[0-9]{8}")


class _Message(Envelope):
    """A whole reply."""

    content: list[dict[str, Any]]
    stop_reason: str | None = None


def _read(reply: object) -> ModelReply:
    message = msgspec.convert(reply, _Message)
    said = msgspec.convert(message.content, list[ReplyPart])
    echoed = {"role": "assistant", "content": message.content}
    read = build_reply(message, said, message.stop_reason, [echoed])
    # Code that the server runs is charged by the hour.
    hosted = (each.call.tool for each in read.asked if each.kind == "server")
    return read.with_fees(unpriced=any(tool.endswith("code_execution") for tool in hosted))


def _assemble(events: Sequence[Body]) -> Body | None:
    if not any(event.get("type") == "message_start" for event in events):
        return None
    reply: Body = {}
    usage: Body = {}
    blocks: dict[int, Body] = {}
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            reply = {**event["message"], "stop_reason": UNFINISHED}
            usage = dict(reply.get("usage") or {})
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            block = blocks.setdefault(event.get("index", 0), {"type": "text"})
            for key in ("text", "thinking", "signature", "partial_json"):
                if key in event["delta"]:
                    block[key] = block.get(key, "") + event["delta"][key]
        elif kind == "message_delta":
            reply |= {name: value for name, value in (event.get("delta") or {}).items() if value}
            usage |= {name: n for name, n in (event.get("usage") or {}).items() if n is not None}
    for block in blocks.values():
        if "partial_json" in block:
            block["input"] = tool_arguments(block.pop("partial_json"))
    return {**reply, "content": list(blocks.values()), "usage": usage}


def _depends_on_server(body: Body) -> bool:
    return (
        server_state.names_held_state(body)
        or server_state.has_hosted_tool(body.get("tools"), _runs_at_home)
        or server_state.points_outside(body.get("messages"), body.get("system"))
    )


def _runs_at_home(tool: Body) -> bool:
    return server_state.is_own_function(tool) or bool(_RUN_AT_HOME.fullmatch(str(tool.get("type"))))


def _handles(body: Body) -> Iterator[object]:
    yield object_at(body, "thread").get("previous_message_id")
    yield object_at(body, "resumption").get("token")
    credit = body.get("fallback_credit_token")
    yield credit.get("token") if isinstance(credit, dict) else credit


def _tool_results(body: Body) -> Iterator[ToolResult]:
    for message in objects(body.get("messages")):
        for block in objects(message.get("content")):
            if block.get("type") == "tool_result":
                result = result_value(block.get("content"))
                status = "error" if block.get("is_error") else None
                yield ToolResult(str(block.get("tool_use_id")), result, status)


API = Api(
    name="messages",
    provider="anthropic",
    path=re.compile(r"/messages/?$"),
    is_request=lambda body: "model" in body and isinstance(body.get("messages"), list),
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=_depends_on_server,
    read=_read,
    handles=_handles,
    labels=frozenset({"metadata"}),
    tool_results=_tool_results,
    is_reply=lambda reply: reply.get("type") == "message" or "stop_reason" in reply,
    assemble=_assemble,
    is_last=lambda event: isinstance(event.data, dict) and event.data.get("type") == "message_stop",
)
