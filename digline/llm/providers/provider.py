"""A model behind an API, as a target's or a judge's."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, ClassVar

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.refusal import SettingPhrase, UsageError
from digline.core.records.response import Response, Settings, Usage, known_settings
from digline.llm.apis.inline_reasoning import split_reasoning
from digline.llm.apis.usage import ReportedUsage
from digline.llm.prices.hosts import vendor_of
from digline.llm.prices.pricing import Pricing, listed_cost
from digline.transport import connection
from digline.transport.retry import Unusable

Schema = Mapping[str, Any]
#: A conversation. Each message has a `role` and a `content`.
Messages = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Provider:
    """A subclass is a frozen dataclass that sets `name` and implements `complete`.

    :param base_url: The server. It may hold `${NAME}`.
    :param api_key_env: The environment variable that holds the key.
    :param response_format: As in OpenAI's API, or just its type, such as "json_object".
    :param extra_body: More fields for each request, such as `tools`.
    :param pricing: Defaults to the model's list price, where one is known.
    :param timeout: Seconds for a call, retries included. Defaults to the suite's.
    """

    #: What stands before the slash in "name/model".
    name: ClassVar[str] = ""

    model: str
    _: KW_ONLY
    max_tokens: int | None = None
    temperature: float | None = None
    response_format: Mapping[str, Any] | str | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, repr=False)
    # How a model is reached and paid for is no part of a check's definition.
    base_url: str | None = field(default=None, repr=False, compare=False)
    api_key_env: str | None = field(default=None, repr=False, compare=False)
    token_param: str = field(default="auto", compare=False)
    pricing: Pricing | None = field(default=None, compare=False)
    timeout: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        values.name(self.model, "the model of a provider")
        if self.max_tokens is not None:
            values.count(self.max_tokens, "max_tokens", most=10**9)
        if self.temperature is not None and values.number(self.temperature, "temperature") > 2:
            raise UsageError("temperature must be a number from 0 to 2", key="temperature")
        if self.timeout is not None:
            values.number(self.timeout, "timeout", positive=True)
        if self.base_url is not None:
            connection.check_url(self.base_url, "base_url")
        variable = self.api_key_env
        if variable is not None and not (isinstance(variable, str) and variable.isidentifier()):
            raise UsageError(
                "api_key_env must be the name of an environment variable", key="api_key_env"
            )
        values.choice(
            self.token_param, "token_param", "auto", "max_tokens", "max_completion_tokens"
        )
        if not isinstance(self.pricing, Pricing | None):
            raise UsageError("pricing must be a digline.targets.Pricing", key="pricing")
        if not isinstance(self.extra_body, Mapping | None):
            raise UsageError("extra_body must be a table", key="extra_body")
        if {"model", "messages", "stream"} & set(self.extra_body or ()):
            raise UsageError("extra_body cannot set model, messages or stream", key="extra_body")
        if isinstance(self.response_format, str):
            object.__setattr__(self, "response_format", {"type": self.response_format})
        if (wanted := self.response_format) is not None:
            kind = wanted.get("type") if isinstance(wanted, Mapping) else None
            what = SettingPhrase("the type of response_format", "response_format")
            values.choice(kind, what, "text", "json_object", "json_schema")

    def complete(self, prompt: str, system: str | None, schema: Schema | None) -> Response:
        """Ask the model once. Give its text, and its `usage` and `tool_calls` where known.

        :param schema: A JSON Schema that the reply should follow, if the API can ask for that.
        """
        raise UsageError(f"provider {self.name} does not implement complete()")

    def preflight(self) -> None:
        """Refuse, at no cost, when no call could succeed."""

    def prefilled(self, opening: str) -> Provider | None:
        """The same model, made to begin its reply with `opening`, where the API has a way."""
        return None

    def converse(self, messages: Messages, system: str | None, schema: Schema | None) -> Response:
        """Ask for a conversation's next reply. By default it is written out as one prompt."""
        lines = (f"{each['role']}: {values.as_text(each['content'])}" for each in messages)
        return self.complete("\n\n".join([*lines, "assistant:"]), system, schema)

    def __call__(
        self, prompt: str | Messages, system: str | None = None, schema: Schema | None = None
    ) -> Response:
        """The reply to a prompt or to a conversation, with the cost and the settings filled in."""
        if isinstance(prompt, str):
            response = self.complete(prompt, system, schema)
        else:
            prompt = _checked(prompt)
            response = self.converse(prompt, system, schema)
        config = {**self.settings, **response.config}
        return self._finished(replace(response, input=prompt, config=config))

    def _finished(self, response: Response) -> Response:
        """With the cost filled in, and inline reasoning kept apart."""
        response = replace(response, cost_usd=self._cost_of(response))
        if not isinstance(response.output, str):
            return response
        answer, reasoning = split_reasoning(response.output, self.model)
        if not reasoning:
            return replace(response, output=answer)
        if not (answer or response.tool_calls):
            refusal = Unusable(f"the reply of {self.name}/{self.model} has nothing but reasoning")
            refusal.cost_usd, refusal.usage = response.cost_usd, response.usage
            raise refusal
        metadata = {**response.metadata, "reasoning": reasoning}
        return replace(response, output=answer, metadata=metadata)

    def _cost_of(self, response: Response) -> float | None:
        if response.cost_usd is not None:
            return response.cost_usd
        return self.cost(response.usage, response.config.get("resolved_model"))

    def server(self) -> str | None:
        """`base_url`, with the environment's values in it."""
        return self.base_url and connection.full_url(self.base_url, "base_url")

    def cost(self, usage: Usage | None, resolved_model: str | None = None) -> float | None:
        if usage is None:
            return None
        if self.pricing:
            return self.pricing.cost(usage)
        vendor = vendor_of(self.server()) or self.name
        for model in filter(None, (resolved_model, self.model)):
            with contextlib.suppress(LookupError):
                return listed_cost(ReportedUsage(usage), vendor, model)
        return None

    @property
    def priced(self) -> bool:
        try:
            return self.cost(Usage(1, 1)) is not None
        except UsageError:  # a fixture has yet to set base_url, so the first answer will tell
            return True

    @property
    def settings(self) -> Settings:
        """What a run records. A `base_url` from the environment is left out."""
        names = ("model", "max_tokens", "temperature", "response_format")
        own = {name: value for name in names if (value := getattr(self, name)) is not None}
        base_url = None if "${" in (self.base_url or "") else self.base_url
        return known_settings(
            {**(self.extra_body or {}), **own, "provider": self.name, "base_url": base_url}
        )

    def definition(self) -> object:
        given = {f.name: getattr(self, f.name) for f in fields(self) if f.compare}
        return [self.name, {name: value for name, value in given.items() if value is not None}]


def _checked(messages: object) -> list[dict[str, Any]]:
    every = messages if isinstance(messages, list | tuple) else ()
    if not every or not all(
        isinstance(m, Mapping) and {"role", "content"} <= set(m) for m in every
    ):
        raise UsageError("a provider takes text, or a list of messages with a role and a content")
    return [dict(message) for message in every]


def find_provider(
    written: object, known: Mapping[str, type[Provider]], what: str
) -> tuple[type[Provider], str]:
    """The class and the model that "name/model" stands for."""
    name, _, model = (written if isinstance(written, str) else "").partition("/")
    if name not in known or not model.strip():
        forms = " or ".join(f'"{each}/MODEL"' for each in known)
        raise UsageError(f"{what} must be written {forms}", key=what)
    return known[name], model
