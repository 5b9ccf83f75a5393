"""Reads a reply of Gemini's generateContent."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from digline.core.records.response import ToolCall, Usage
from digline.llm.apis.replies import AskedCall, Finish, ModelReply
from digline.llm.apis.usage import ReportedUsage

_Count = Annotated[int, Meta(ge=0, le=10**15)]
_FINISHES: dict[str, Finish] = {
    "STOP": "whole",
    "MAX_TOKENS": "cut",
    "SAFETY": "refused",
    "RECITATION": "refused",
    "BLOCKLIST": "refused",
    "PROHIBITED_CONTENT": "refused",
    "SPII": "refused",
}


class _FunctionCall(Struct):
    name: str
    args: Any = None


class _Part(Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    function_call: _FunctionCall | None = None


class _Content(Struct):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None


class _Usage(Struct, rename="camel"):
    prompt_token_count: _Count = 0
    candidates_token_count: _Count = 0
    cached_content_token_count: _Count = 0
    thoughts_token_count: _Count = 0
    tool_use_prompt_token_count: _Count = 0


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Chunk(Struct, rename="camel"):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Usage | None = None
    model_version: str | None = None


def read_gemini(reply: object) -> ModelReply:
    """`reply` may be the list of a stream's chunks, each of which has a few more parts."""
    chunks = msgspec.convert(reply if isinstance(reply, list) else [reply], list[_Chunk])
    parts: list[_Part] = []
    finish: Finish = "broken"
    used = model = None
    for chunk in chunks:
        used, model = chunk.usage_metadata or used, chunk.model_version or model
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            finish = "refused"
        for candidate in chunk.candidates[:1]:
            parts += candidate.content.parts if candidate.content else []
            if candidate.finish_reason:
                finish = _FINISHES.get(candidate.finish_reason, "broken")
    functions = [part.function_call for part in parts if part.function_call]
    return ModelReply(
        "".join(part.text for part in parts if not part.thought),
        finish=finish,
        # A result is sent back under its function's name.
        asked=tuple(AskedCall(ToolCall(each.name, each.args), each.name) for each in functions),
        model=model,
        metered=ReportedUsage(_tokens(used) if used else None),
    )


def _tokens(used: _Usage) -> Usage:
    sent = used.prompt_token_count + used.tool_use_prompt_token_count
    return Usage(
        input_tokens=max(0, sent - used.cached_content_token_count),
        output_tokens=used.candidates_token_count + used.thoughts_token_count,
        cache_read_tokens=used.cached_content_token_count,
        thinking_tokens=used.thoughts_token_count,
    )
