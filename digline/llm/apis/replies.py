"""Reads a decoded reply of OpenAI's chat completions or Responses API, or of Anthropic's messages.

A reader raises `msgspec.ValidationError` for a reply that its API does not define.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from digline.core.records.response import ToolCall, tool_arguments
from digline.llm.apis.inline_reasoning import split_reasoning
from digline.llm.apis.usage import ReportedUsage, read_usage

#: The answer when a provider refuses in no words of its own.
REFUSED = "[refused]"

#: cut: it reached a limit of tokens. broken: it ended in any way that is not known to be whole.
Finish = Literal["whole", "refused", "cut", "broken"]

_WHOLE = {
    *("", "stop", "tool_calls", "function_call", "completed"),
    *("end_turn", "stop_sequence", "tool_use", "eos", "eos_token"),
}
_CUT = {
    *("length", "max_tokens", "max_output_tokens"),
    *("model_length", "model_context_window_exceeded"),
}
_FILTERED = {
    *("content_filter", "content_filtered", "guardrail_intervened", "sensitive"),
    *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
}


class AskedCall(Struct, frozen=True):
    """A tool call in a reply, with the `id` that its result is sent back under.

    :param kind: A `custom` tool takes free text, and a `server` tool was run by the provider.
    """

    call: ToolCall
    id: str = ""
    kind: Literal["function", "custom", "server"] = "function"


class ModelReply(Struct, frozen=True):
    """One reply of a model, whatever its API.

    :param text: The answer, without the `reasoning`.
    :param reason: The server's own word for how the reply ended.
    :param messages: The reply as its API wants it back, when the conversation goes on.
    """

    text: str
    finish: Finish = "whole"
    reason: str = ""
    reasoning: str = ""
    asked: tuple[AskedCall, ...] = ()
    model: str | None = None
    metered: ReportedUsage = ReportedUsage()
    messages: tuple[Any, ...] = ()

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [each.call for each in self.asked]


class _Function(Struct):
    """The name and the arguments in a tool call of chat completions."""

    name: str
    arguments: Any = None
    input: Any = None


class _Part(Struct):
    """A part of a message's content, an item of a response's output, or a tool call."""

    type: str = ""
    text: Any = None
    refusal: str | None = None
    thinking: Any = None
    content: Any = None
    id: str | None = None
    call_id: str | None = None
    name: str = ""
    arguments: Any = None
    input: Any = None
    function: _Function | None = None
    custom: _Function | None = None


class _ChatMessage(Struct):
    """The assistant's message in a chat completion."""

    content: str | list[_Part | str] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[_Part] | None = None
    function_call: _Function | None = None


class _Choice(Struct):
    """One answer in a chat completion."""

    message: dict[str, Any] | None = None
    finish_reason: str | None = None


class _Reply(Struct, kw_only=True):
    """What a reply has in all three APIs."""

    model: str | None = None
    usage: Any = None
    service_tier: str | None = None


class _Completion(_Reply):
    """A reply of chat completions."""

    choices: Annotated[list[_Choice], Meta(min_length=1)]


class _Incomplete(Struct):
    """Why a reply of the Responses API ended early."""

    reason: str | None = None


class _Response(_Reply):
    """A reply of the Responses API."""

    output: list[dict[str, Any]]
    status: str | None = None
    incomplete_details: _Incomplete | None = None


class _Message(_Reply):
    """A reply of Anthropic's messages."""

    content: list[dict[str, Any]]
    stop_reason: str | None = None


def read_any(reply: object) -> ModelReply | None:
    """The reply in whichever of the three APIs it is, or None when it is in none."""
    if not isinstance(reply, dict):
        return None
    try:
        if "choices" in reply:
            return read_chat(reply)
        if reply.get("object") == "response" or {"output", "status", "model"} <= reply.keys():
            return read_responses(reply)
        if reply.get("type") == "message" or "stop_reason" in reply:
            return read_messages(reply)
    except msgspec.ValidationError:
        pass
    return None


def read_chat(reply: object) -> ModelReply:
    completion = msgspec.convert(reply, _Completion)
    choice = completion.choices[0]
    if choice.message is None and _finish(choice.finish_reason) == "whole":
        raise msgspec.ValidationError("a choice has no message")
    message = msgspec.convert(choice.message or {}, _ChatMessage)
    content = message.content if isinstance(message.content, list) else [message.content or ""]
    parts = [_Part("text", each) if isinstance(each, str) else each for each in content]
    parts.append(_Part("thinking", thinking=message.reasoning_content or message.reasoning))
    parts.append(_Part("refusal", refusal=message.refusal))
    parts += message.tool_calls or []
    if message.function_call and not message.tool_calls:
        parts.append(_Part(function=message.function_call))
    echoed = {key: value for key, value in (choice.message or {}).items() if value is not None}
    return _reply(completion, parts, choice.finish_reason, [{"role": "assistant", **echoed}])


def read_responses(reply: object) -> ModelReply:
    response = msgspec.convert(reply, _Response)
    parts = []
    for item in msgspec.convert(response.output, list[_Part]):
        parts += msgspec.convert(item.content, list[_Part]) if item.type == "message" else [item]
    reason = (response.incomplete_details or _Incomplete()).reason or response.status
    return _reply(response, parts, reason, response.output)


def read_messages(reply: object) -> ModelReply:
    message = msgspec.convert(reply, _Message)
    parts = msgspec.convert(message.content, list[_Part])
    echoed = {"role": "assistant", "content": message.content}
    return _reply(message, parts, message.stop_reason, [echoed])


def read_tool_call(entry: object) -> ToolCall | None:
    """The call in an entry of any of the three APIs, or None when the entry is something else."""
    asked = _asked(msgspec.convert(entry, _Part))
    return asked.call if asked else None


def _reply(
    whole: _Reply, parts: list[_Part], reason: str | None, messages: Iterable[Any]
) -> ModelReply:
    written = "".join(_words(part.text) for part in parts if part.type in ("text", "output_text"))
    text, inline = split_reasoning(written, whole.model)
    thoughts = [*(_words(part.thinking) for part in parts if part.type == "thinking"), inline]
    reply = ModelReply(
        text,
        finish=_finish(reason),
        reason=reason or "",
        reasoning="\n\n".join(filter(None, thoughts)),
        asked=tuple(filter(None, map(_asked, parts))),
        model=whole.model,
        metered=read_usage(whole.usage, whole.service_tier),
        messages=tuple(messages),
    )
    refusal = "".join(part.refusal or "" for part in parts)
    if reason == "refusal" or (refusal and reply.finish == "whole"):
        return replace(reply, finish="refused", text=text or refusal or REFUSED, asked=())
    if reply.finish == "refused":  # what got past the filter is half an answer
        return replace(reply, text=refusal or REFUSED, asked=())
    return reply


def _finish(reason: str | None) -> Finish:
    word = (reason or "").partition(":")[0].strip().lower()  # Gemini: "content_filter: RECITATION"
    if word in _WHOLE:
        return "whole"
    if word in _FILTERED or word == "refusal":
        return "refused"
    return "cut" if word in _CUT else "broken"


def _words(value: object) -> str:
    """Text, which Mistral wraps in parts once more."""
    if isinstance(value, list):
        return "".join(_words(each.get("text")) for each in value if isinstance(each, dict))
    return value if isinstance(value, str) else ""


def _asked(part: _Part) -> AskedCall | None:
    id = part.call_id or part.id or ""
    if part.function:
        return AskedCall(ToolCall(part.function.name, tool_arguments(part.function.arguments)), id)
    if part.custom:
        return AskedCall(ToolCall(part.custom.name, part.custom.input), id, "custom")
    if part.type == "function_call":
        return AskedCall(ToolCall(part.name, tool_arguments(part.arguments)), id)
    if part.type == "custom_tool_call":
        return AskedCall(ToolCall(part.name, part.input), id, "custom")
    if part.type == "tool_use":
        return AskedCall(ToolCall(part.name, part.input), id)
    if part.type.endswith("_tool_use"):
        return AskedCall(ToolCall(part.name, part.input), id, "server")
    if (
        part.type.endswith("_call") and part.type != "tool_call"
    ):  # such as web_search_call and mcp_call
        name = part.name or part.type.removesuffix("_call")
        return AskedCall(ToolCall(name, tool_arguments(part.arguments)), id, "server")
    return None
