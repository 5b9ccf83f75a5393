"""Chat messages: their text, and who says them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from digline.core.basics import values

#: Has a `role` and a `content`, and whatever else its API gives it, such as `tool_calls`.
Message = dict[str, Any]

USER_ROLES = ("user", "human")
ASSISTANT_ROLES = ("assistant", "ai", "model")


def text_of(content: object) -> str:
    """The text in a message's content, which is text or a list of parts of which some are."""
    if not isinstance(content, list | tuple):
        return "" if content is None else values.as_text(content)
    parts = (part.get("text") if isinstance(part, dict) else part for part in content)
    return "".join(part for part in parts if isinstance(part, str))


def is_users(message: Mapping[str, Any]) -> bool:
    """Whether the user said it. Anthropic's API gives a tool's result the user's role too."""
    if message.get("role") not in USER_ROLES:
        return False
    parts = message.get("content")
    return not (parts and isinstance(parts, list | tuple) and all(map(_is_tool_result, parts)))


def _is_tool_result(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "tool_result"


def awaits_reply(messages: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the last message is the user's or a tool's, so that the assistant speaks next."""
    silent = (*ASSISTANT_ROLES, "system", "developer")
    return bool(messages) and messages[-1].get("role") not in silent
