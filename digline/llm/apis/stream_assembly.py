"""Puts the events of a streamed reply together, as the reply that would have come whole."""

from __future__ import annotations

from typing import Any

from digline.core.records.response import tool_arguments

Event = dict[str, Any]


def assemble_reply(events: list[Any]) -> dict[str, Any] | None:
    """The whole reply, or None when the decoded `events` are in none of the three APIs.

    A stream that breaks off has the finish reason "unfinished".
    """
    objects = [event for event in events if isinstance(event, dict)]
    kinds = [str(event.get("type")) for event in objects]
    try:
        if any("choices" in event for event in objects):
            return _chat(objects)
        if "message_start" in kinds:
            return _message(objects)
        if any(kind.startswith("response.") for kind in kinds):
            return {"object": "response", **[e["response"] for e in objects if "response" in e][-1]}
    except (LookupError, TypeError, AttributeError):
        pass
    return None


def _chat(events: list[Event]) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    message: dict[str, Any] = {"role": "assistant", "content": ""}
    calls: dict[object, dict[str, Any]] = {}
    reason = "unfinished"
    for event in events:
        reply |= {key: value for key, value in event.items() if value}
        for choice in event.get("choices") or ():
            if choice.get("index"):
                continue
            reason = choice.get("finish_reason") or reason
            delta = choice.get("delta") or {}
            for key in ("content", "refusal", "reasoning", "reasoning_content"):
                if isinstance(delta.get(key), str):
                    message[key] = message.get(key, "") + delta[key]
            for piece in delta.get("tool_calls") or ():
                _add_piece(calls.setdefault(piece.get("index", len(calls)), {}), piece)
    message["tool_calls"] = list(calls.values())
    return {**reply, "choices": [{"message": message, "finish_reason": reason}]}


def _add_piece(call: dict[str, Any], piece: Event) -> None:
    call["id"] = call.get("id") or piece.get("id")
    for kind, key in (("function", "arguments"), ("custom", "input")):
        if part := piece.get(kind):
            so_far = call.setdefault(kind, {"name": "", key: ""})
            so_far["name"] = so_far["name"] or part.get("name") or ""
            so_far[key] += part.get(key) or ""


def _message(events: list[Event]) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            reply = {**event["message"], "stop_reason": "unfinished"}
            usage = dict(reply.get("usage") or {})
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            block = blocks.setdefault(event.get("index", 0), {"type": "text"})
            for key in ("text", "thinking", "signature", "partial_json"):
                if key in event["delta"]:
                    block[key] = block.get(key, "") + event["delta"][key]
        elif kind == "message_delta":
            reply |= event.get("delta") or {}
            usage |= {name: n for name, n in (event.get("usage") or {}).items() if n is not None}
    for block in blocks.values():
        if "partial_json" in block:
            block["input"] = tool_arguments(block.pop("partial_json"))
    return {**reply, "content": list(blocks.values()), "usage": usage}
