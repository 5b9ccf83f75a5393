"""OpenAI's chat completions, and the many servers that speak the same API."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from digline.core.response import Response, ToolCall, Usage, tool_arguments
from digline.providers.provider import Schema
from digline.providers.sdk import SdkProvider

_Count = Annotated[int, Meta(ge=0)]
_FLAWS = {
    "length": "was cut off at the token limit: raise max_tokens",
    "content_filter": "was cut off by a content filter",
    "error": "ended in an error",
}


class _Function(Struct):
    name: str
    arguments: Any = None


class _Call(Struct):
    function: _Function


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: _Count | None = None
    cache_write_tokens: _Count | None = None
    reasoning_tokens: _Count | None = None


class _Usage(Struct):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None


@dataclass(frozen=True)
class OpenAI(SdkProvider):
    """A model of OpenAI's, or of any compatible server at `base_url`, which ends in /v1."""

    name = "openai"
    home = "https://api.openai.com/v1"

    @staticmethod
    def connect(sdk: Any, **options: Any) -> Any:
        return sdk.OpenAI(**options).chat.completions.with_raw_response.create

    def request(self, prompt: str, system: str | None, schema: Schema | None) -> dict[str, Any]:
        turns = (("system", system), ("user", prompt))
        wanted = self.response_format
        if schema and not wanted:
            shape = {"name": "verdict", "strict": True, "schema": schema}
            wanted = {"type": "json_schema", "json_schema": shape}
        request = {
            "messages": [{"role": role, "content": text} for role, text in turns if text],
            "temperature": self.temperature,
            "response_format": wanted,
            "extra_body": self.extra_body,
            self._token_param(): self.max_tokens,
        }
        return {name: value for name, value in request.items() if value is not None}

    def _token_param(self) -> str:
        """OpenAI's newer models refuse the old name, and many other servers ignore the new one."""
        if self.token_param != "auto":
            return self.token_param
        host = urlsplit(self.server()).hostname or ""
        official = host.endswith((".openai.com", ".openai.azure.com"))
        return "max_completion_tokens" if official else "max_tokens"

    def read(self, reply: object) -> tuple[Response, str | None]:
        completion = msgspec.convert(reply, _Completion)
        choice = completion.choices[0]
        functions = [call.function for call in choice.message.tool_calls or ()]
        response = Response(
            choice.message.content or choice.message.refusal or "",
            tool_calls=[ToolCall(each.name, tool_arguments(each.arguments)) for each in functions],
            usage=_usage(completion.usage or _Usage()),
            config={"resolved_model": completion.model},
        )
        return response, _FLAWS.get(choice.finish_reason or "")


def _usage(used: _Usage) -> Usage | None:
    if used.prompt_tokens is None or used.completion_tokens is None:
        return None
    cache = used.prompt_tokens_details or _Details()
    read, written = cache.cached_tokens or 0, cache.cache_write_tokens or 0
    thinking = (used.completion_tokens_details or _Details()).reasoning_tokens or 0
    fresh = max(0, used.prompt_tokens - read - written)
    return Usage(fresh, used.completion_tokens, read, written, thinking)
