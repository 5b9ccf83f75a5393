"""A model's reply, whatever its API, and the steps of reading one that APIs share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from digline.core.records.response import ToolCall, tool_arguments
from digline.llm.apis.inline_reasoning import split_reasoning
from digline.llm.apis.usage import ReportedUsage, read_usage

#: The answer when a provider refuses in no words of its own.
REFUSED = "[refused]"
#: The finish reason of a stream that broke off.
UNFINISHED = "unfinished"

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
    :param vectors: The entries of a reply of embeddings, which has no text.
    :param has_media: It holds an image or a sound.
    """

    text: str
    finish: Finish = "whole"
    reason: str = ""
    reasoning: str = ""
    asked: tuple[AskedCall, ...] = ()
    model: str | None = None
    metered: ReportedUsage = ReportedUsage()
    messages: tuple[Any, ...] = ()
    vectors: tuple[Any, ...] | None = None
    has_media: bool = False

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [each.call for each in self.asked]

    def with_fees(self, units: dict[str, int] | None = None, *, unpriced: bool) -> ModelReply:
        """The reply with more `units` to pay for, or with a charge that has no known price."""
        counted = {name: count for name, count in (units or {}).items() if count}
        if not (counted or unpriced):
            return self
        metered = self.metered
        units, unpriced = metered.units | counted, metered.unpriced or unpriced
        return replace(self, metered=replace(metered, units=units, unpriced=unpriced))

    @property
    def is_empty(self) -> bool:
        """It ended well, and holds no answer of any kind."""
        answers = self.text.strip() or self.asked or self.vectors or self.has_media
        return self.finish == "whole" and not answers


class FunctionCall(Struct):
    """The name and the arguments in a tool call of chat completions."""

    name: str
    arguments: Any = None
    input: Any = None


class ReplyPart(Struct):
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
    function: FunctionCall | None = None
    custom: FunctionCall | None = None


class Envelope(Struct, kw_only=True):
    """What a reply has around its content, in OpenAI's and in Anthropic's APIs."""

    model: str | None = None
    usage: Any = None
    service_tier: str | None = None


def read_tool_call(entry: object) -> ToolCall | None:
    """The call in an entry of OpenAI's or Anthropic's, or None when the entry is no call."""
    asked = _asked(msgspec.convert(entry, ReplyPart))
    return asked.call if asked else None


def build_reply(
    whole: Envelope, parts: list[ReplyPart], reason: str | None, messages: Iterable[Any]
) -> ModelReply:
    """The reply that has these `parts` and this finish `reason`."""
    written, refusal, has_media = "", "", False
    thoughts, asked = [], []
    for part in parts:
        refusal += part.refusal or ""
        if part.type in ("text", "output_text"):
            written += _words(part.text)
        elif part.type == "thinking":
            thoughts.append(_words(part.thinking))
        elif part.type in ("image", "audio"):
            has_media = True
        if call := _asked(part):
            asked.append(call)
    text, inline = split_reasoning(written, whole.model)
    reply = ModelReply(
        text,
        finish=finish_of(reason),
        reason=reason or "",
        reasoning="\n\n".join(filter(None, [*thoughts, inline])),
        asked=tuple(asked),
        model=whole.model,
        metered=read_usage(whole.usage, whole.service_tier),
        messages=tuple(messages),
        has_media=has_media,
    )
    if reason == "refusal" or (refusal and reply.finish == "whole"):
        return replace(reply, finish="refused", text=text or refusal or REFUSED, asked=())
    if reply.finish == "refused":  # what got past the filter is half an answer
        return replace(reply, text=refusal or REFUSED, asked=())
    return reply


def finish_of(reason: str | None) -> Finish:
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


def _asked(part: ReplyPart) -> AskedCall | None:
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
    if part.type.endswith("_call") and part.type != "tool_call":  # such as web_search_call
        name = part.name or part.type.removesuffix("_call")
        return AskedCall(ToolCall(name, tool_arguments(part.arguments)), id, "server")
    return None
