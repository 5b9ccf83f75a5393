"""Gemini's generateContent, on Google's AI Studio and on Vertex."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from digline.core.records.response import ToolCall, Usage
from digline.llm.apis import parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.parts import Body, ToolResult, object_at, objects
from digline.llm.apis.replies import UNFINISHED, AskedCall, Finish, ModelReply
from digline.llm.apis.usage import Count, ReportedUsage

_FINISHES: dict[str, Finish] = {
    "STOP": "whole",
    "MAX_TOKENS": "cut",
    "SAFETY": "refused",
    "RECITATION": "refused",
    "BLOCKLIST": "refused",
    "PROHIBITED_CONTENT": "refused",
    "SPII": "refused",
}
_SPLITS = {
    "contents": parts.messages,
    "systemInstruction": parts.system_prompt,
    "system_instruction": parts.system_prompt,
    "tools": parts.tools("functionDeclarations", "function_declarations"),
    "generationConfig": parts.settings,
}
_DRAWN_ID = re.compile(r'("function(?:Call|Response)":\{"id":")(pyd_ai_[0-9a-f]{32})(?=")')


class _FunctionCall(Struct):
    name: str
    args: Any = None


class _Part(Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    function_call: _FunctionCall | None = None
    inline_data: Any = None


class _Content(Struct):
    parts: list[_Part] = []


class _Grounding(Struct, rename="camel"):
    web_search_queries: list[str] = []
    grounding_chunks: list[dict[str, Any]] = []


class _Modality(Struct, rename="camel"):
    modality: str = "TEXT"
    token_count: Count = 0


class _Candidate(Struct, rename="camel"):
    grounding_metadata: _Grounding | None = None
    content: _Content | None = None
    finish_reason: str | None = None


class _Usage(Struct, rename="camel"):
    prompt_token_count: Count = 0
    candidates_token_count: Count = 0
    cached_content_token_count: Count = 0
    thoughts_token_count: Count = 0
    tool_use_prompt_token_count: Count = 0
    prompt_tokens_details: list[_Modality] = []
    cache_tokens_details: list[_Modality] = []
    candidates_tokens_details: list[_Modality] = []
    # AI Studio's word for the tier that served the call, and Vertex's.
    service_tier: str | None = None
    traffic_type: str | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Chunk(Struct, rename="camel"):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Usage | None = None
    model_version: str | None = None


def _read(reply: object) -> ModelReply:
    """`reply` may be the list of a stream's chunks, each of which has a few more parts."""
    chunks = msgspec.convert(reply if isinstance(reply, list) else [reply], list[_Chunk])
    said: list[_Part] = []
    finish: Finish = "broken"
    reason = UNFINISHED
    used = model = None
    grounding = _Grounding()
    for chunk in chunks:
        used, model = chunk.usage_metadata or used, chunk.model_version or model
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            finish, reason = "refused", chunk.prompt_feedback.block_reason
        for candidate in chunk.candidates[:1]:
            said += candidate.content.parts if candidate.content else []
            if (found := candidate.grounding_metadata) and found != _Grounding():
                grounding = found
            if candidate.finish_reason:
                reason = candidate.finish_reason
                finish = _FINISHES.get(reason, "broken")
    functions = [part.function_call for part in said if part.function_call]
    return ModelReply(
        "".join(part.text for part in said if not part.thought),
        finish=finish,
        reason=reason,
        # A result is sent back under its function's name.
        asked=tuple(AskedCall(ToolCall(each.name, each.args), each.name) for each in functions),
        model=model,
        metered=_metered(used, grounding, model or "") if used else ReportedUsage(),
        has_media=any(part.inline_data for part in said),
    )


def _metered(used: _Usage, grounding: _Grounding, model: str) -> ReportedUsage:
    units = {
        name.format(each.modality.lower()): each.token_count
        for name, details in (
            ("input_{}_tokens", used.prompt_tokens_details),
            ("cache_{}_read_tokens", used.cache_tokens_details),
            ("output_{}_tokens", used.candidates_tokens_details),
        )
        for each in details
        if each.modality in ("AUDIO", "IMAGE", "VIDEO") and each.token_count
    }
    if queries := len(set(filter(None, grounding.web_search_queries))):
        # Before Gemini 3 the fee is for a prompt, however many searches it leads to.
        units["web_searches"] = 1 if re.search(r"gemini-[12]\b", model) else queries
    beyond_the_web = any("web" not in chunk for chunk in grounding.grounding_chunks)
    return ReportedUsage(_tokens(used), tier=_tier(used), units=units, unpriced=beyond_the_web)


def _tier(used: _Usage) -> dict[str, str]:
    """As in "priority" for ON_DEMAND_PRIORITY. The standard tier needs no name."""
    name = (used.service_tier or used.traffic_type or "").lower().rpartition("_")[2]
    return {"service_tier": name} if name in ("priority", "flex") else {}


def _tokens(used: _Usage) -> Usage:
    sent = used.prompt_token_count + used.tool_use_prompt_token_count
    return Usage(
        input_tokens=max(0, sent - used.cached_content_token_count),
        output_tokens=used.candidates_token_count + used.thoughts_token_count,
        cache_read_tokens=used.cached_content_token_count,
        thinking_tokens=used.thoughts_token_count,
    )


def _assemble(events: Sequence[Body]) -> Sequence[Body] | None:
    is_ours = any("candidates" in event or "promptFeedback" in event for event in events)
    return events if is_ours else None


def _depends_on_server(body: Body) -> bool:
    return (
        server_state.names_held_state(body)
        or server_state.has_hosted_tool(body.get("tools"), server_state.is_own_function)
        or server_state.points_outside(body.get("contents"), body.get("systemInstruction"))
    )


def _tool_results(body: Body) -> Iterator[ToolResult]:
    for message in objects(body.get("contents")):
        for part in objects(message.get("parts")):
            if sent := object_at(part, "functionResponse", "function_response"):
                yield ToolResult(str(sent.get("name")), sent.get("response"))


def _number_drawn_ids(text: str) -> str:
    """Gemini's tool calls may have no id. One that a framework drew for it only pairs a result."""
    numbers: dict[str, int] = {}

    def number(found: re.Match[str]) -> str:
        return f"{found[1]}#{numbers.setdefault(found[2], len(numbers) + 1)}"

    return _DRAWN_ID.sub(number, text)


API = Api(
    name="gemini",
    provider="google",
    path=re.compile(r"/(?P<model>[^/:]+)(?::|%3A)(?:generateContent|streamGenerateContent)$"),
    is_request=lambda body: isinstance(body.get("contents"), list | dict),
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=_depends_on_server,
    read=_read,
    labels=frozenset({"labels"}),
    settings=lambda body: object_at(body, "generationConfig"),
    tool_results=_tool_results,
    stable_text=_number_drawn_ids,
    assemble=_assemble,
)
