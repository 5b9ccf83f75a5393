"""Takes a conversation apart into turns, whether digline held it or a target reported it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec.structs import replace

from digline.core.records.messages import ASSISTANT_ROLES, is_users, text_of
from digline.core.records.response import Response, ToolCall

_CALLS = ("tool_use", "function_call")
_RESULTS = ("tool_result", "function_call_output")


class TranscriptTurn(NamedTuple):
    """What the user `said`, and the `reply`. Messages before the user's first have no `said`."""

    said: str | None
    reply: Response | None


def turns_of(response: Response) -> list[TranscriptTurn]:
    """Empty for an answer that is no conversation."""
    if not response.turns:
        return split_transcript(response.output) if _is_transcript(response.output) else []
    said = [text_of(message["content"]) for message in response.output if is_users(message)]
    # A target that reports its steps in some turns took none in the others.
    calls, passages = (
        None if all_ is None else () for all_ in (response.tool_calls, response.context)
    )
    replies = [
        replace(each, tool_calls=each.tool_calls or calls, context=each.context or passages)
        for each in response.turns
    ]
    return [TranscriptTurn(*pair) for pair in zip_longest(said, replies)]


def _is_transcript(output: object) -> bool:
    """A message that only calls a tool may have no content, and an item of Responses no role."""
    items = output if isinstance(output, list | tuple) else ()
    if not all(isinstance(item, dict) for item in items):
        return False
    spoken = any("role" in item and "content" in item for item in items)
    return spoken and all("role" in item or "type" in item for item in items)


def split_transcript(messages: Sequence[Mapping[str, Any]]) -> list[TranscriptTurn]:
    """Each of the user's messages begins a turn, whose reply is all that follows it."""
    groups: list[tuple[str | None, list[Mapping[str, Any]]]] = []
    for message in messages:
        if is_users(message):
            if groups and (results := [p for p in _parts(message) if p.get("type") in _RESULTS]):
                groups[-1][1].extend(results)
            groups.append((_words(message), []))
        elif groups:
            groups[-1][1].append(message)
        else:
            groups.append((None, [message]))
    return [TranscriptTurn(said, _reply(rest) if rest else None) for said, rest in groups]


def _reply(messages: Sequence[Mapping[str, Any]]) -> Response:
    """The words of all but the tools. A speaker other than the assistant is named."""
    texts = []
    for message in messages:
        if not _is_result(message) and (words := _words(message)):
            role = message.get("role")
            texts.append(words if role in (*ASSISTANT_ROLES, None) else f"{role}:\n{words}")
    return Response("\n\n".join(texts), tool_calls=_tool_calls(messages))


def _words(message: Mapping[str, Any]) -> str:
    """A part that is neither text nor a tool's, such as an image, is named by its type."""
    others = (
        f"[{part.get('type', 'part')}]"
        for part in _parts(message)
        if "text" not in part and part.get("type") not in (*_CALLS, *_RESULTS)
    )
    return "\n".join(filter(None, [text_of(message.get("content")), *others]))


def _parts(message: Mapping[str, Any], field: str = "content") -> list[Mapping[str, Any]]:
    parts = message.get(field)
    return [p for p in parts if isinstance(p, dict)] if isinstance(parts, list | tuple) else []


def _is_result(item: Mapping[str, Any]) -> bool:
    return item.get("role") in ("tool", "function") or item.get("type") in _RESULTS


def _tool_calls(messages: Sequence[Mapping[str, Any]]) -> list[ToolCall]:
    """A result goes to the call with its id, and with none to the first that has no result."""
    calls: list[ToolCall] = []
    waiting: list[tuple[object, int]] = []
    for is_result, item in _tool_items(messages):
        id = next(
            (item[key] for key in ("tool_call_id", "tool_use_id", "call_id") if key in item), None
        )
        if not is_result:
            waiting.append((id or item.get("id"), len(calls)))
            calls.append(_call(item))
            continue
        result = item.get("content", item.get("output"))
        if found := next((each for each in waiting if id in (None, each[0])), None):
            waiting.remove(found)
            calls[found[1]] = replace(calls[found[1]], result=result)
        else:
            calls.append(ToolCall(str(item.get("name") or "tool"), result=result))
    return calls


def _tool_items(messages: Sequence[Mapping[str, Any]]) -> Iterator[tuple[bool, Mapping[str, Any]]]:
    """Each call and each result in order, with whether it is a result."""
    for message in messages:
        for item in (message, *_parts(message)):
            if _is_result(item) or item.get("type") in _CALLS:
                yield _is_result(item), item
        yield from ((False, call) for call in _parts(message, "tool_calls"))


def _call(item: Mapping[str, Any]) -> ToolCall:
    named = item["function"] if isinstance(item.get("function"), dict) else item
    arguments = next((named[key] for key in ("arguments", "input", "args") if key in named), None)
    return ToolCall(str(named.get("name") or "tool"), arguments)
