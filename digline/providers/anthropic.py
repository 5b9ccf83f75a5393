"""Anthropic's messages API."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from digline.core.refusal import UsageError
from digline.core.response import Response, ToolCall, Usage
from digline.providers.provider import Schema
from digline.providers.sdk import SdkProvider

#: The API has no default of its own.
_MAX_TOKENS = 4096
_Count = Annotated[int, Meta(ge=0)]
_WHOLE = (None, "end_turn", "stop_sequence", "tool_use")
_FLAWS = {
    "max_tokens": "was cut off at the token limit: raise max_tokens",
    "model_context_window_exceeded": "was cut off at the end of the context window",
    "refusal": "was cut off by a content filter",
}


class _Block(Struct):
    type: str
    text: str = ""
    name: str = ""
    input: Any = None


class _Details(Struct):
    thinking_tokens: _Count | None = None


class _Usage(Struct):
    input_tokens: _Count
    output_tokens: _Count
    cache_read_input_tokens: _Count | None = None
    cache_creation_input_tokens: _Count | None = None
    output_tokens_details: _Details | None = None


class _Message(Struct):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


@dataclass(frozen=True)
class Anthropic(SdkProvider):
    """A model of Anthropic's, or of a compatible server at `base_url`, which has no /v1."""

    name = "anthropic"
    home = "https://api.anthropic.com"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.token_param == "max_completion_tokens":
            raise UsageError("token_param must be max_tokens for anthropic", key="token_param")
        self._own_schema()

    def _own_schema(self) -> Schema | None:
        wanted = self.response_format
        if not isinstance(wanted, Mapping) or wanted["type"] == "text":
            return None
        inner = wanted.get("json_schema", wanted)
        schema = inner.get("schema") if isinstance(inner, Mapping) else None
        if not isinstance(schema, Mapping):
            raise UsageError(
                "response_format must be a json_schema with a schema for anthropic",
                key="response_format",
            )
        return schema

    @staticmethod
    def connect(sdk: Any, **options: Any) -> Any:
        return sdk.Anthropic(open_telemetry=False, **options).messages.with_raw_response.create

    def request(self, prompt: str, system: str | None, schema: Schema | None) -> dict[str, Any]:
        # The SDK has no parameter for temperature, which older models still take.
        extra = {} if self.temperature is None else {"temperature": self.temperature}
        request = {
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": self.max_tokens or _MAX_TOKENS,
            "extra_body": {**extra, **(self.extra_body or {})},
        }
        if system:
            request["system"] = system
        if shape := self._own_schema() if self.response_format else schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": shape}}
        return request

    def read(self, reply: object) -> tuple[Response, str | None]:
        message = msgspec.convert(reply, _Message)
        calls = [block for block in message.content if block.type.endswith("tool_use")]
        response = Response(
            "".join(block.text for block in message.content if block.type == "text"),
            tool_calls=[ToolCall(block.name, block.input) for block in calls],
            usage=_usage(message.usage) if message.usage else None,
            config={"resolved_model": message.model},
        )
        if message.stop_reason in _WHOLE:
            return response, None
        return response, _FLAWS.get(message.stop_reason or "", "stopped before its end")

    def prefilled(self, opening: str) -> Anthropic:
        return _Prefilled(**{f.name: getattr(self, f.name) for f in fields(self)}, opening=opening)


@dataclass(frozen=True)
class _Prefilled(Anthropic):
    opening: str = ""

    def request(self, prompt: str, system: str | None, schema: Schema | None) -> dict[str, Any]:
        request = super().request(prompt, system, schema)
        request["messages"].append({"role": "assistant", "content": self.opening})
        return request

    def read(self, reply: object) -> tuple[Response, str | None]:
        response, flaw = super().read(reply)
        rest = response.output.removeprefix(self.opening)  # some servers repeat it
        return replace(response, output=self.opening + rest), flaw


def _usage(used: _Usage) -> Usage:
    return Usage(
        used.input_tokens,
        used.output_tokens,
        used.cache_read_input_tokens or 0,
        used.cache_creation_input_tokens or 0,
        (used.output_tokens_details or _Details()).thinking_tokens or 0,
    )
