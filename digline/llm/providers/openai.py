"""OpenAI's chat completions and Responses API, and the many servers that speak them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.llm.apis.replies import AskedCall, ModelReply
from digline.llm.apis.vendors import openai_chat, openai_responses
from digline.llm.prices.hosts import vendor_of
from digline.llm.providers.credentials import Key
from digline.llm.providers.sdk import CompletionRequest, SdkProvider


@dataclass(frozen=True)
class OpenAI(SdkProvider):
    """A model of OpenAI's, or of any compatible server at `base_url`, which ends in /v1.

    :param api: "responses" for the Responses API. Defaults to "chat", for chat completions.
    """

    name = "openai"
    home = "https://api.openai.com/v1"

    api: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.api is not None and values.choice(self.api, "api", "chat", "responses") == "chat":
            object.__setattr__(self, "api", None)  # naming the default changes no digest
        if self.api and "input" in (self.extra_body or ()):
            raise UsageError("extra_body cannot set input", key="extra_body")

    def login(self, key: Key | None, vendor: str | None) -> dict[str, Any]:
        if key is None and vendor == self.name:
            raise self.missing_key()
        if key is None:
            return {"api_key": "-"}  # a server of one's own may need none, and the SDK insists
        is_token = key.variable.endswith("_AD_TOKEN") or key.value.startswith("eyJ")
        if vendor == "azure" and not is_token:  # its older routes look for a key in this header
            return {"api_key": key.value, "default_headers": {"api-key": key.value}}
        return {"api_key": key.value}

    def send(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        resource = client.responses if self.api else client.chat.completions
        required = {name: body.pop(name) for name in ("model", "input" if self.api else "messages")}
        return resource.with_raw_response.create(**required, extra_body=body, timeout=seconds)

    def body(self, request: CompletionRequest) -> dict[str, Any]:
        wanted = self.response_format if isinstance(self.response_format, Mapping) else None
        if request.schema and not wanted:
            shape = {"name": "verdict", "strict": True, "schema": request.schema}
            wanted = {"type": "json_schema", "json_schema": shape}
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        ]
        if self.api:
            return {
                "tools": [{"type": "function", "strict": False, **f} for f in functions] or None,
                "input": request.messages,
                "instructions": request.system or None,
                "temperature": self.temperature,
                "max_output_tokens": self.max_tokens,
                "text": wanted and {"format": _flattened(wanted)},
                "store": False,  # by default this API keeps every case for a month
            }
        system = [{"role": "system", "content": request.system}] if request.system else []
        return {
            "messages": [*system, *request.messages],
            "temperature": self.temperature,
            "response_format": wanted,
            "tools": [{"type": "function", "function": f} for f in functions] or None,
            self._token_param(): self.max_tokens,
        }

    def results(self, done: Sequence[AskedCall]) -> list[Any]:
        texts = [(each.id, values.as_text(each.call.result)) for each in done]
        if self.api:
            kind = "function_call_output"
            return [{"type": kind, "call_id": id, "output": text} for id, text in texts]
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in texts]

    def _token_param(self) -> str:
        """OpenAI's newer models refuse the old name, and many other servers ignore the new one."""
        if self.token_param != "auto":
            return self.token_param
        official = vendor_of(self.server()) in ("openai", "azure")
        return "max_completion_tokens" if official else "max_tokens"

    def read(self, reply: object) -> ModelReply:
        api = openai_responses.API if self.api else openai_chat.API
        return api.read(reply)


def _flattened(response_format: Mapping[str, Any]) -> dict[str, Any]:
    """The Responses API has the fields of `json_schema` beside the type."""
    rest = {key: value for key, value in response_format.items() if key != "json_schema"}
    return {**rest, **response_format.get("json_schema", {})}
