"""The parts of a request that a person would name, and the steps of splitting that APIs share."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from digline.core.records.response import tool_arguments

Body = dict[str, Any]
Path = tuple[str | int, ...]

SYSTEM_PROMPT = "system prompt"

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
    {"id", "call_id", "tool_call_id", "tool_use_id", "toolUseId"}
    | {"signature", "thoughtSignature", "encrypted_content"}
)
_WRAPPING = frozenset({"role", "type", "text", "content", "parts", "output"})


class RequestPart(NamedTuple):
    """A prompt, a message, a tool or a setting.

    :param name: As in "user message" or "tool find_order". Several parts may share one.
    :param path: The keys and indexes that lead from the body to `value`.
    :param in_conversation: It is a message, and so may follow from an earlier reply.
    :param is_prose: It is read for its words, and not as JSON.
    """

    name: str
    path: Path
    value: Any
    in_conversation: bool = False
    is_prose: bool = False

    def text(self, *, ids: bool = True) -> str:
        """The part as a person reads it, with or without the `ids` that a model drew."""
        return _words(self.value, ids) if self.is_prose else _json(self.value)


class ToolResult(NamedTuple):
    """What a request tells the model that a tool gave, under the `id` of the tool's call."""

    id: str
    result: Any
    status: str | None = None


#: Splits the value at a path.
Split = Callable[[Path, Any], Iterable[RequestPart]]


def split_fields(body: Body, splits: Mapping[str, Split], path: Path = ()) -> Iterator[RequestPart]:
    """The parts of each field, in order. A field that is not among the `splits` is a setting."""
    for field, value in body.items():
        yield from splits.get(field, setting)((*path, field), value)


def setting(path: Path, value: Any) -> Iterator[RequestPart]:
    yield RequestPart(str(path[-1]), path, value)


def settings(
    path: Path, value: Any, splits: Mapping[str, Split] | None = None
) -> Iterator[RequestPart]:
    """An object of settings, each of which is a part."""
    if isinstance(value, dict):
        return split_fields(value, splits or {}, path)
    return setting(path, value)


def system_prompt(path: Path, value: Any) -> Iterator[RequestPart]:
    yield RequestPart(SYSTEM_PROMPT, path, value, is_prose=True)


def plain_input(path: Path, value: Any) -> Iterator[RequestPart]:
    """A text or a list of texts, with no roles."""
    yield RequestPart("input", path, value, in_conversation=True, is_prose=isinstance(value, str))


def messages(path: Path, value: Any) -> Iterator[RequestPart]:
    found = _objects_at(path, value)
    if found is None:
        yield from plain_input(path, value)
    for place, message in found or ():
        name = _ROLES.get(str(message.get("role") or message.get("type")), "message")
        yield RequestPart(name, place, message, name != SYSTEM_PROMPT, is_prose=True)


def tools(*wrappers: str) -> Split:
    """Splits a list of tools. A tool, or a list of them, may stand under one of the `wrappers`."""

    def split(path: Path, value: Any) -> Iterator[RequestPart]:
        found = _objects_at(path, value)
        if found is None:
            yield from setting(path, value)
        for place, tool in found or ():
            key = next((key for key in wrappers if key in tool), None)
            if key and isinstance(tool[key], list):
                yield from split((*place, key), tool[key])
                continue
            named = tool[key] if key and isinstance(tool[key], dict) else tool
            name = named.get("name") or tool.get("type") or next(iter(tool), "")
            yield RequestPart(f"tool {name}", place, tool)

    return split


def objects(items: Any) -> list[Body]:
    """The objects in what should be a list of them."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def object_at(body: Body, *fields: str) -> Body:
    """The object under the first of `fields` that has one, or an empty one."""
    return next((body[field] for field in fields if isinstance(body.get(field), dict)), {})


def result_value(content: Any) -> Any:
    """A tool's result, which is sent as text, or as parts of text, and is often JSON."""
    pieces = objects(content)
    if pieces and all(isinstance(piece.get("text"), str) for piece in pieces):
        content = "".join(piece["text"] for piece in pieces)
    is_json = isinstance(content, str) and content.lstrip().startswith(("{", "["))
    return tool_arguments(content) if is_json else content


def _objects_at(path: Path, value: Any) -> list[tuple[Path, Body]] | None:
    """An object, or each of a list of them, with its path. None for anything else."""
    if isinstance(value, dict):
        return [(path, value)]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [((*path, place), item) for place, item in enumerate(value)]
    return None


def _words(value: Any, ids: bool) -> str:
    """The words of a message, and as JSON whatever else it holds, such as a tool call."""
    if isinstance(value, list):
        return "\n".join(filter(None, (_words(item, ids) for item in value)))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    words = [value[key] for key in ("text", "content", "parts", "output") if key in value]
    rest = {key: item for key, item in value.items() if key not in _WRAPPING and item}
    rest = rest if ids else _without_ids(rest)
    return _words([*words, _json(rest) if rest else None], ids)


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
