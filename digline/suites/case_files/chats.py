"""Chat messages as data sets hold them: with a role and a content, or in ShareGPT's form."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.messages import ASSISTANT_ROLES, Message, is_users, text_of
from digline.core.records.response import tool_arguments

_ROLES = {
    **dict.fromkeys((*ASSISTANT_ROLES, "gpt", "chatgpt", "bot", "bing", "bard"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
    "human": "user",
}
_SYSTEM_ROLES = ("system", "developer")
_KNOWN_ROLES = ("user", "assistant", "tool", "function", *_SYSTEM_ROLES)


class SplitChat(NamedTuple):
    """A conversation, split at its last user message. The system prompt is left out."""

    history: list[Message]
    question: Message
    answer: str


def is_message(value: object) -> bool:
    return isinstance(value, dict) and (
        isinstance(value.get("role"), str)
        or (isinstance(value.get("from"), str) and "value" in value)
    )


def is_chat(value: object) -> bool:
    """Whether it is a list of messages. OpenAI's Responses API has items with a type among them."""
    return (
        isinstance(value, list)
        and any(map(is_message, value))
        and all(is_message(each) or (isinstance(each, dict) and "type" in each) for each in value)
    )


def read_chat(entries: Sequence[dict[str, Any]]) -> list[Message]:
    """The messages of a list that `is_chat`, with the roles that models' APIs know."""
    messages = []
    call_id = None
    for number, entry in enumerate(entries, 1):
        if not is_message(entry):
            messages.append(entry)
        elif isinstance(entry.get("role"), str):
            messages.append(
                {**entry, "role": _role(entry["role"]), "content": entry.get("content")}
            )
        elif entry["from"] == "function_call" and (call := _call_in(entry["value"], number)):
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            call_id = call["id"]
        else:
            message = {"role": _role(entry["from"]), "content": entry["value"]}
            if message["role"] == "tool" and call_id:
                message["tool_call_id"] = call_id
            messages.append(message)
    return messages


def _role(written: str) -> str:
    role = written.strip().lower()
    return _ROLES.get(role, role)


def require_known_roles(messages: Sequence[Message]) -> None:
    """A role such as "customer" may be the user's, and passing over it would lose a turn."""
    for number, message in enumerate(messages, 1):
        if message.get("role", "tool") not in _KNOWN_ROLES:
            raise UsageError(
                f"the role of message {number} is none of {', '.join(_KNOWN_ROLES)}",
                private=message["role"],
            )


def _call_in(value: object, number: int) -> dict[str, Any] | None:
    """ShareGPT writes a tool call as JSON text, and gives it no id."""
    call = tool_arguments(value)
    if not isinstance(call, dict) or "name" not in call:
        return None
    return make_tool_call(f"call_{number}", call["name"], call.get("arguments"))


def make_tool_call(id: object, name: object, arguments: object) -> dict[str, Any]:
    """A tool call in the form of OpenAI's chat API."""
    if not isinstance(arguments, str):
        arguments = json.dumps({} if arguments is None else arguments, ensure_ascii=False)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def without_system(messages: Sequence[Message]) -> list[Message]:
    return [each for each in messages if each.get("role") not in _SYSTEM_ROLES]


def last_exchange(messages: Sequence[Message]) -> SplitChat | None:
    """None when the user never speaks."""
    said = without_system(messages)
    at = next((at for at in reversed(range(len(said))) if is_users(said[at])), None)
    if at is None:
        return None
    replies = (text_of(m["content"]) for m in reversed(said[at:]) if m.get("role") == "assistant")
    return SplitChat(said[:at], said[at], next(filter(None, replies), ""))


def only_text(content: object) -> str | None:
    """The text of a message's content, and None when there is more to it, such as an image."""
    if not isinstance(content, list):
        return "" if content is None else values.as_text(content)
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    if not all(isinstance(text, str) for text in texts):
        return None
    return "\n".join(map(str, texts))
