"""Takes a request apart into what a person would name: its prompt, messages, tools and settings."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from digline.core.records.model_calls import ModelCall

SYSTEM_PROMPT = "system prompt"

_SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
_MESSAGE_FIELDS = ("messages", "input", "contents")
_ROLES = {
    "system": SYSTEM_PROMPT,
    "developer": SYSTEM_PROMPT,
    "user": "user message",
    "assistant": "assistant message",
    "model": "assistant message",
    "tool": "tool result",
    "function": "tool result",
    "function_call": "tool call",
    "function_call_output": "tool result",
}
#: A model draws these anew with each reply, and the application only hands them back.
_IDS = frozenset(
    {"id", "call_id", "tool_call_id", "tool_use_id"}
    | {"signature", "thoughtSignature", "encrypted_content"}
)
_WRAPPING = frozenset({"role", "type", "text", "content", "parts", "output"})


class RequestPart(NamedTuple):
    """The text of one part. A message is `in_conversation`, and so may follow from a reply."""

    text: str
    in_conversation: bool = False


def request_parts(call: ModelCall, *, ids: bool = True) -> dict[str, RequestPart]:
    """The parts by name, as in "user message 2", in the order in which they were sent."""
    seen: Counter[str] = Counter()
    parts = {}
    for name, part in _parts(call, ids):
        seen[name] += 1
        parts[name if seen[name] == 1 else f"{name} {seen[name]}"] = part
    return parts


def _parts(call: ModelCall, ids: bool) -> Iterator[tuple[str, RequestPart]]:
    try:
        body = json.loads(call.request or "{}")
        if call.model:
            yield "model", RequestPart(call.model)
        for field, value in body.items():
            if field != "model":
                yield from _field(field, value, ids)
    except (ValueError, RecursionError, AttributeError):
        yield "request", RequestPart(call.request or "", True)


def _field(field: str, value: Any, ids: bool) -> Iterator[tuple[str, RequestPart]]:
    items = value if isinstance(value, list) else [value]
    if field in _SYSTEM_FIELDS:
        yield SYSTEM_PROMPT, RequestPart(_text(value, ids))
    elif field in _MESSAGE_FIELDS and all(isinstance(item, dict) for item in items):
        for message in items:
            name = _ROLES.get(str(message.get("role") or message.get("type")), "message")
            yield name, RequestPart(_text(message, ids), name != SYSTEM_PROMPT)
    elif field in _MESSAGE_FIELDS:
        yield "input", RequestPart(value if isinstance(value, str) else _json(value), True)
    elif field == "tools" and all(isinstance(item, dict) for item in items):
        for tool in (each for item in items for each in item.get("functionDeclarations", [item])):
            named = tool.get("function", tool)
            yield f"tool {named.get('name') or tool.get('type')}", RequestPart(_json(named))
    elif field == "generationConfig" and isinstance(value, dict):
        yield from ((name, RequestPart(_json(item))) for name, item in value.items())
    else:
        yield field, RequestPart(_json(value))


def _text(value: Any, ids: bool) -> str:
    """The words of a message, and as JSON whatever else it holds, such as a tool call."""
    if isinstance(value, list):
        return "\n".join(filter(None, (_text(item, ids) for item in value)))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    words = [value[key] for key in ("text", "content", "parts", "output") if key in value]
    rest = {key: item for key, item in value.items() if key not in _WRAPPING and item}
    rest = rest if ids else _without_ids(rest)
    return _text([*words, _json(rest) if rest else None], ids)


def _without_ids(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_ids(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item if key in ("input", "args", "response") else _without_ids(item)
        for key, item in value.items()
        if key not in _IDS
    }


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
