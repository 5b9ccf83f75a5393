"""Amazon Bedrock's Converse API."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from digline.core.records.response import Usage, tool_arguments
from digline.llm.apis import parts, server_state
from digline.llm.apis.aws_event_stream import AWS_EVENT_STREAM
from digline.llm.apis.base import Api
from digline.llm.apis.parts import Body, ToolResult, object_at, objects, result_value
from digline.llm.apis.replies import UNFINISHED, Envelope, ModelReply, ReplyPart, build_reply
from digline.llm.apis.usage import Count, ReportedUsage

#: A model's id may be an ARN, whose slash is escaped in the path unless a client has undone that.
MODEL_IN_PATH = r"/model/(?P<model>[^/]+|arn(?::|%3A).+)"

_TOOL_CONFIG = {"tools": parts.tools("toolSpec")}
_SPLITS: dict[str, parts.Split] = {
    "system": parts.system_prompt,
    "messages": parts.messages,
    "toolConfig": lambda path, value: parts.settings(path, value, _TOOL_CONFIG),
    "inferenceConfig": parts.settings,
    "additionalModelRequestFields": parts.settings,
}
#: The ARN of a stored prompt or of a router, in place of a model's.
STORED_PROMPT = re.compile(r":(prompt|(default-)?prompt-router)/")


class _ToolUse(Struct, rename="camel"):
    name: str
    tool_use_id: str = ""
    input: Any = None
    type: str = "tool_use"


class _Block(Struct, rename="camel"):
    text: str | None = None
    tool_use: _ToolUse | None = None
    reasoning_content: dict[str, Any] = {}
    citations_content: dict[str, Any] = {}
    image: Any = None


class _Message(Struct):
    content: list[_Block]


class _Output(Struct):
    message: _Message


class _CacheDetail(Struct, rename="camel"):
    ttl: str = ""
    input_tokens: Count = 0


class _Usage(Struct, rename="camel"):
    input_tokens: Count
    output_tokens: Count
    cache_read_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    cache_details: list[_CacheDetail] = []
    # As Nova's own replies spell them.
    cache_read_input_token_count: Count = 0
    cache_write_input_token_count: Count = 0


class _Reply(Struct, rename="camel"):
    output: _Output
    stop_reason: str
    usage: _Usage | None = None
    service_tier: dict[str, str] = {}
    performance_config: dict[str, str] = {}


def _read(reply: object) -> ModelReply:
    whole = msgspec.convert(reply, _Reply)
    said = [part for block in whole.output.message.content for part in _reply_parts(block)]
    read = build_reply(Envelope(), said, whole.stop_reason, ())
    return replace(read, metered=_metered(whole))


def _reply_parts(block: _Block) -> Iterator[ReplyPart]:
    yield ReplyPart("text", block.text)
    yield ReplyPart("text", block.citations_content.get("content"))
    thought = object_at(block.reasoning_content, "reasoningText").get("text")
    yield ReplyPart("thinking", thinking=thought)
    if use := block.tool_use:
        yield ReplyPart(use.type, id=use.tool_use_id, name=use.name, input=use.input)
    if block.image:
        yield ReplyPart("image")


def _metered(reply: _Reply) -> ReportedUsage:
    if (used := reply.usage) is None:
        return ReportedUsage()
    usage = Usage(
        used.input_tokens,
        used.output_tokens,
        cache_read_tokens=used.cache_read_input_tokens or used.cache_read_input_token_count,
        cache_write_tokens=used.cache_write_input_tokens or used.cache_write_input_token_count,
    )
    long_writes = sum(each.input_tokens for each in used.cache_details if each.ttl == "1h")
    blocks = reply.output.message.content
    hosted = any(b.image or (b.tool_use and b.tool_use.type != "tool_use") for b in blocks)
    return ReportedUsage(
        usage,
        tier={"service_tier": reply.service_tier["type"]} if "type" in reply.service_tier else {},
        units={"cache_write_1h_tokens": long_writes} if long_writes else {},
        unpriced=hosted or reply.performance_config.get("latency") == "optimized",
    )


def _assemble(events: Sequence[Body]) -> Body | None:
    if not any("messageStart" in event for event in events):
        return None
    reply: Body = {"stopReason": UNFINISHED}
    blocks: dict[int, Body] = {}
    for event in events:
        if start := event.get("contentBlockStart"):
            blocks[start["contentBlockIndex"]] = {k: dict(v) for k, v in start["start"].items()}
        elif step := event.get("contentBlockDelta"):
            _add_delta(blocks.setdefault(step["contentBlockIndex"], {}), step["delta"])
        reply |= event.get("messageStop") or event.get("metadata") or {}
    for block in blocks.values():
        if use := block.get("toolUse"):
            use["input"] = tool_arguments(use.get("input") or "{}")
    return {**reply, "output": {"message": {"content": list(blocks.values())}}}


def _add_delta(block: Body, delta: Body) -> None:
    if "text" in delta:
        block["text"] = block.get("text", "") + delta["text"]
    elif "toolUse" in delta:
        block["toolUse"]["input"] = block["toolUse"].get("input", "") + delta["toolUse"]["input"]
    elif "reasoningContent" in delta:
        thought = block.setdefault("reasoningContent", {"reasoningText": {"text": ""}})
        thought["reasoningText"]["text"] += delta["reasoningContent"].get("text", "")


def is_draft(guardrail_version: object) -> bool:
    """A guardrail's numbered version never changes, but its draft does."""
    return not str(guardrail_version).isdecimal()


def _depends_on_server(body: Body) -> bool:
    guardrail = object_at(body, "guardrailConfig")
    tools = object_at(body, "toolConfig").get("tools")
    return (
        bool(STORED_PROMPT.search(str(body.get("model"))) or body.get("promptVariables"))
        or (bool(guardrail) and is_draft(guardrail.get("guardrailVersion")))
        or server_state.has_hosted_tool(tools, lambda tool: set(tool) <= {"toolSpec", "cachePoint"})
        or server_state.points_outside(body.get("messages"))
    )


def _settings(body: Body) -> Mapping[str, Any]:
    own = object_at(body, "inferenceConfig")
    more = object_at(body, "additionalModelRequestFields")
    return {**more, **own, "max_tokens": own.get("maxTokens")}


def _tool_results(body: Body) -> Iterator[ToolResult]:
    for message in objects(body.get("messages")):
        for block in objects(message.get("content")):
            if sent := object_at(block, "toolResult"):
                pieces = objects(sent.get("content"))
                is_json = len(pieces) == 1 and "json" in pieces[0]
                result = pieces[0]["json"] if is_json else result_value(sent.get("content"))
                status = "error" if sent.get("status") == "error" else None
                yield ToolResult(str(sent.get("toolUseId")), result, status)


API = Api(
    name="converse",
    provider="bedrock",
    path=re.compile(MODEL_IN_PATH + "/converse(-stream)?$"),
    is_request=lambda body: True,  # with a stored prompt it needs no field at all
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=_depends_on_server,
    read=_read,
    labels=frozenset({"requestMetadata"}),
    settings=_settings,
    tool_results=_tool_results,
    has_uncounted_fee=lambda body: bool(body.get("guardrailConfig")),
    framing=AWS_EVENT_STREAM,
    assemble=_assemble,
    is_last=lambda event: "metadata" in event.data,
    owes_usage=lambda body: True,
)
