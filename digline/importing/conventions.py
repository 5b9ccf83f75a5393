"""The messages of a model call, under OpenTelemetry's GenAI conventions and OpenInference's.

Whatever the convention, they come out in the form of OpenAI's chat API.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from digline.core.basics import values
from digline.core.records.messages import Message
from digline.core.records.response import tool_arguments
from digline.importing.otel import LogEvent, Span
from digline.suites.case_files.chats import is_chat, make_tool_call, only_text, read_chat

GENAI, OPENINFERENCE = "genai", "openinference"

_REDACTED = "__REDACTED__"
_NOT_CHAT = ("embeddings", "execute_tool", "create_agent", "retrieval")
_MODEL_KEYS = ("gen_ai.operation.name", "gen_ai.request.model", "gen_ai.input.messages")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


@dataclass
class LoggedCall:
    """What one span or log record tells of a model call.

    :param is_cut: A limit of the SDK took some of its messages.
    :param is_part: It is one message, and the call's others are in records of their own.
    """

    convention: str
    inputs: list[Message] = field(default_factory=list)
    outputs: list[Message] = field(default_factory=list)
    is_cut: bool = False
    is_part: bool = False


def calls_in(span: Span) -> Iterator[LoggedCall]:
    for attributes in (span.attributes, *(event.attributes for event in span.events)):
        if attributes and (call := _call_in(attributes, span.lost_attributes)):
            yield call
    for event in span.events:
        if call := _message_event(event):
            yield call


def _call_in(attributes: dict[str, Any], lost_attributes: bool) -> LoggedCall | None:
    if "gen_ai.input.messages" in attributes:
        return _genai_call(attributes)
    if attributes.get("openinference.span.kind") == "LLM":
        inputs = _numbered_messages(attributes, "llm.input_messages.")
        outputs = _numbered_messages(attributes, "llm.output_messages.")
        return LoggedCall(OPENINFERENCE, inputs, outputs[:1], lost_attributes)
    if attributes.keys().isdisjoint(_MODEL_KEYS) or attributes.get(_MODEL_KEYS[0]) in _NOT_CHAT:
        return None
    # The first GenAI conventions numbered their attributes too, and some libraries still do.
    inputs = _numbered_messages(attributes, "gen_ai.prompt.")
    outputs = _numbered_messages(attributes, "gen_ai.completion.")
    return LoggedCall(GENAI, inputs, outputs[:1], lost_attributes and bool(inputs))


def _genai_call(attributes: dict[str, Any]) -> LoggedCall:
    inputs, outputs = (
        tool_arguments(attributes.get(f"gen_ai.{side}.messages") or [])
        for side in ("input", "output")
    )
    if any(isinstance(each, str) and each.startswith("[") for each in (inputs, outputs)):
        return LoggedCall(GENAI, is_cut=True)
    if _REDACTED in (inputs, outputs):
        return LoggedCall(GENAI)
    return LoggedCall(GENAI, _from_parts(inputs), _from_parts(outputs[:1]))


def _from_parts(entries: list[Any]) -> list[Message]:
    messages = []
    for entry in map(tool_arguments, entries):
        if not isinstance(entry, dict):
            raise TypeError("a message is not an object")
        if "parts" not in entry:
            messages += read_chat([entry])
            continue
        content, calls = [], []
        for part in entry["parts"]:
            kind = part.get("type")
            if kind == "tool_call":
                calls.append(make_tool_call(part.get("id"), part["name"], part.get("arguments")))
            elif kind == "tool_call_response":
                result = part.get("response", part.get("result"))
                messages.append(_message("tool", values.as_text(result), [], part.get("id")))
            elif kind not in ("reasoning", "thinking"):
                content.append(_content_part(part))
        if content or calls or not entry["parts"]:
            messages.append(_message(entry["role"], content, calls))
    return messages


def _content_part(part: dict[str, Any]) -> dict[str, Any]:
    kind = part.get("type")
    if kind == "text":
        return {"type": "text", "text": part.get("content") or part.get("text") or ""}
    if kind == "uri" and part.get("modality") == "image":
        return _image(part["uri"])
    if kind == "blob" and part.get("modality") == "image":
        return _image(f"data:{part.get('mime_type')};base64,{part['content']}")
    return part


def _image(url: object) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": url}}


def _message(role: str, content: Any, calls: list[Any], call_id: object = None) -> Message:
    """Content that is all text becomes one text, and what was redacted becomes none."""
    if isinstance(content, list) and (text := only_text(content)) is not None:
        content = text or None
    message = {"role": "tool" if call_id else role, "content": content}
    if content == _REDACTED:
        message["content"] = None
    if calls:
        message["tool_calls"] = calls
    if call_id:
        message["tool_call_id"] = call_id
    return read_chat([message])[0]


def _message_event(event: LogEvent) -> LoggedCall | None:
    """Up to version 1.36, the GenAI conventions had an event for each message."""
    said = _MESSAGE_EVENT.fullmatch(event.name)
    if not said and event.name != "gen_ai.choice":
        return None
    body = tool_arguments(event.body or event.attributes.get("gen_ai.event.content"))
    body = body or event.attributes
    if not said:
        if body.get("index"):
            return None
        body = tool_arguments(body.get("message") or {})
    role = said[1] if said else "assistant"
    calls = [
        make_tool_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        for call in tool_arguments(body.get("tool_calls") or [])
    ]
    content = body.get("content")
    if role == "tool" and not isinstance(content, str | None):
        content = json.dumps(content, ensure_ascii=False)
    message = _message(role, content, calls, body.get("id") if role == "tool" else None)
    return LoggedCall(GENAI, [message] if said else [], [] if said else [message], is_part=True)


def _numbered_messages(attributes: dict[str, Any], prefix: str) -> list[Message]:
    """The messages that are spread over attributes such as `PREFIX.0.message.role`."""
    if is_chat(whole := attributes.get(prefix.removesuffix("."))):
        return read_chat(whole or [])
    messages: list[Message] = []
    for entry in _numbered(attributes, prefix, "message."):
        calls = [
            make_tool_call(
                call.get("id"),
                call.get("function.name") or call.get("name"),
                call.get("function.arguments") or call.get("arguments"),
            )
            for call in _numbered(entry, "tool_calls.", "tool_call.")
        ]
        parts = [
            _image(part["image.image.url"])
            if "image.image.url" in part
            else {"type": "text", "text": part["text"]}
            for part in _numbered(entry, "contents.", "message_content.")
            if part.keys() & {"text", "image.image.url"} and part.get("type") != "reasoning"
        ]
        content = parts or entry.get("content")
        if calls and not content and messages and "tool_calls" in messages[-1]:
            messages[-1]["tool_calls"] += calls  # the Responses API has an item for each call
        elif content or calls or entry.get("role") != "assistant":
            role = entry.get("role", "assistant" if calls else "user")
            messages.append(_message(role, content, calls, entry.get("tool_call_id")))
    return messages


def _numbered(attributes: dict[str, Any], prefix: str, label: str) -> list[dict[str, Any]]:
    """For each number after `prefix`, in order, the attributes under it, without their `label`."""
    entries: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key.removeprefix(prefix).partition(".")
            if number.isdecimal():
                entries.setdefault(int(number), {})[rest.removeprefix(label)] = value
    return [entries[number] for number in sorted(entries)]
