"""Anthropic's messages API."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from msgspec.structs import replace

from digline.core.basics.refusal import UsageError
from digline.core.basics.values import as_text
from digline.llm.apis.replies import AskedCall, ModelReply
from digline.llm.apis.vendors.anthropic import API
from digline.llm.providers.credentials import Key
from digline.llm.providers.provider import Schema
from digline.llm.providers.sdk import CompletionRequest, SdkProvider

#: The API has no default of its own.
_MAX_TOKENS = 4096
#: These choose a profile or a workload's identity, which the SDK turns into a token.
_IDENTITIES = ("ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")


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

    def login(self, key: Key | None, vendor: str | None) -> dict[str, Any]:
        options: dict[str, Any] = {"open_telemetry": False}
        if key:
            is_token = key.variable in ("ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
            options["auth_token" if is_token and not self.api_key_env else "api_key"] = key.value
        elif vendor != self.name and not any(map(os.environ.get, _IDENTITIES)):
            options["api_key"] = "-"  # a server of one's own may need none, and the SDK insists
        return options

    def send(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        required = {name: body.pop(name) for name in ("model", "messages", "max_tokens")}
        return client.messages.with_raw_response.create(
            **required, extra_body=body, timeout=seconds
        )

    def body(self, request: CompletionRequest) -> dict[str, Any]:
        shape = self._own_schema() if self.response_format else request.schema
        said = [each["content"] for each in request.messages if each["role"] == "system"]
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        return {
            "tools": tools or None,
            "messages": [each for each in request.messages if each["role"] != "system"],
            "max_tokens": self.max_tokens or _MAX_TOKENS,
            "temperature": self.temperature,
            "system": "\n\n".join(map(as_text, filter(None, [request.system, *said]))) or None,
            "output_config": {"format": {"type": "json_schema", "schema": shape}}
            if shape
            else None,
        }

    def results(self, done: Sequence[AskedCall]) -> list[Any]:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": each.id,
                "content": as_text(each.call.result),
                "is_error": each.call.status == "error",
            }
            for each in done
        ]
        return [{"role": "user", "content": blocks}]

    def read(self, reply: object) -> ModelReply:
        return API.read(reply)

    def prefilled(self, opening: str) -> Anthropic:
        return _Prefilled(**{f.name: getattr(self, f.name) for f in fields(self)}, opening=opening)


@dataclass(frozen=True)
class _Prefilled(Anthropic):
    """The same model, made to begin its reply with `opening`."""

    opening: str = ""

    def has_fallback(self, request: CompletionRequest) -> bool:
        return True

    def body(self, request: CompletionRequest) -> dict[str, Any]:
        begun = {"role": "assistant", "content": self.opening}
        return super().body(request._replace(messages=[*request.messages, begun]))

    def read(self, reply: object) -> ModelReply:
        read = super().read(reply)
        rest = read.text.removeprefix(self.opening)  # some servers repeat it
        return replace(read, text=self.opening + rest)
