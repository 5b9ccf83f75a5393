"""What the providers that go through an official SDK share."""

from __future__ import annotations

import functools
import importlib
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import msgspec

from digline.core.basics.refusal import StopSuite
from digline.core.records.response import Response, Usage
from digline.llm.apis.replies import REFUSED, AskedCall, ModelReply
from digline.llm.apis.usage import ReportedUsage
from digline.llm.prices.hosts import vendor_of
from digline.llm.prices.pricing import reply_cost
from digline.llm.providers.credentials import Key, custom_headers, find_key
from digline.llm.providers.provider import Messages, Provider, Schema
from digline.llm.providers.tools import Tool
from digline.transport import connection
from digline.transport.faults import (
    CutOff,
    Flagged,
    ServerReply,
    Unusable,
    lasting_fault,
    status_inside,
)
from digline.transport.retry import with_retries
from digline.transport.secrets import Secrets, variable_phrase
from digline.transport.watching import IF_LIVE, REPLAYING, setting

#: The fields of a request that differ from case to case.
_CONTENT = ("model", "messages", "input", "system", "instructions")
#: Only a reply tells the price here: Azure's deployments have any name, and the others report it.
_PRICED_BY_REPLY = ("azure", "openrouter", "x-ai")


class CompletionRequest(NamedTuple):
    """What a model is asked. `messages` are in the form of the provider's own API."""

    messages: Sequence[Any]
    system: str | None = None
    schema: Schema | None = None
    tools: Sequence[Tool] = ()


@dataclass(frozen=True)
class SdkProvider(Provider):
    """The SDK signs and sends the request. Retries and the reading of the reply are digline's.

    The SDKs do not validate replies: a page of HTML comes back as a str, and `{}` as Nones.
    """

    home: ClassVar[str]

    def login(self, key: Key | None, vendor: str | None) -> dict[str, Any]:
        """The arguments that give the SDK's client its credentials."""
        raise NotImplementedError

    def send(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        """Send one request, and give the SDK's raw reply."""
        raise NotImplementedError

    def body(self, request: CompletionRequest) -> dict[str, Any]:
        """The request's fields, but for `extra_body`. Those that are None are left out."""
        raise NotImplementedError

    def read(self, reply: object) -> ModelReply:
        raise NotImplementedError

    def results(self, done: Sequence[AskedCall]) -> list[Any]:
        """The messages that tell the model what its calls of tools gave."""
        raise NotImplementedError

    def has_fallback(self, request: CompletionRequest) -> bool:
        """Whether a judge asks again in a plainer way, when the server rejects this request."""
        return request.schema is not None

    def server(self) -> str:
        variable = f"{self.name.upper()}_BASE_URL"
        written = os.environ.get(variable, "").strip() or self.home
        return super().server() or connection.full_url(written, variable)

    def preflight(self) -> None:
        self._connect()
        _ = self.priced  # the price list loads here, and not in the first calls' time

    @property
    def priced(self) -> bool:
        return super().priced or vendor_of(self.server()) in _PRICED_BY_REPLY

    def cost(self, usage: Usage | None, resolved_model: str | None = None) -> float | None:
        return self._cost(ReportedUsage(usage), resolved_model)

    def _cost(self, metered: ReportedUsage, resolved_model: str | None) -> float | None:
        if self.pricing and metered.usage:
            return self.pricing.cost(metered.usage)
        return reply_cost(metered, self.server(), resolved_model, self.model)

    def _cost_of(self, response: Response) -> float | None:
        return response.cost_usd  # `exchange` saw the whole reply, so an unknown cost stays so

    def complete(self, prompt: str, system: str | None, schema: Schema | None) -> Response:
        return self.converse([{"role": "user", "content": prompt}], system, schema)

    def converse(self, messages: Messages, system: str | None, schema: Schema | None) -> Response:
        return self.exchange(CompletionRequest(messages, system, schema))[0]

    def exchange(self, request: CompletionRequest) -> tuple[Response, ModelReply]:
        """One call of the model. A reply that is neither whole nor a refusal is `Unusable`."""
        sdk, client, secrets, keyless = self._connect()
        own = {name: value for name, value in self.body(request).items() if value is not None}
        body = _encodable(_merged({"model": self.model, **own}, self.extra_body or {}))
        who = f"{self.name}/{self.model}"

        def attempt(seconds: float) -> ServerReply:
            with setting(IF_LIVE, keyless):
                reply = self._attempt(sdk, client, body, seconds)
            settings = [name for name in body if name not in _CONTENT]
            if fault := lasting_fault(reply, () if self.has_fallback(request) else settings):
                sentence = f"{who} answered HTTP {reply.status}: {fault}"
                raise StopSuite(sentence, private=secrets.excerpt(reply.body))
            return reply

        try:
            raw, latency_ms = with_retries(attempt, who, secrets, self.timeout)
        except Flagged:
            refused = Response(REFUSED, tool_calls=[], cost_usd=0.0, refused=True)
            return refused, ModelReply(REFUSED, "refused")
        try:
            reply = self.read(secrets.noted(msgspec.json.decode(raw.body)))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            sentence = f"the reply of {who} is not one that its API defines"
            raise Unusable(sentence, private=secrets.excerpt(raw.body)) from None
        cost = self._cost(reply.metered, reply.model)
        if unusable := _unusable(reply, who, secrets):
            unusable.cost_usd, unusable.usage = cost, reply.metered.usage
            raise unusable
        response = Response(
            reply.text,
            tool_calls=reply.tool_calls,
            usage=reply.metered.usage,
            cost_usd=cost,
            latency_ms=latency_ms,
            config={"resolved_model": reply.model},
            metadata={"reasoning": reply.reasoning} if reply.reasoning else {},
            refused=reply.finish == "refused",
        )
        return response, reply

    def _attempt(self, sdk: Any, client: Any, body: dict[str, Any], seconds: float) -> ServerReply:
        try:
            raw = self.send(client, dict(body), seconds).http_response
        except sdk.APIStatusError as exc:
            raw = exc.response
        except sdk.APITimeoutError:
            raise TimeoutError from None
        except sdk.APIConnectionError as exc:
            if isinstance(exc.__cause__, StopSuite):  # it has no key, and nothing to replay
                raise exc.__cause__ from None
            said = str(exc.__cause__ or exc)
            raise ConnectionError(said) from None
        except getattr(sdk, "AnthropicError", ()) as exc:  # as from a profile that has expired
            raise StopSuite(f"the SDK of {self.name} could not sign in", cause=exc) from None
        reply = ServerReply(raw.status_code, raw.headers, raw.content)
        return reply._replace(status=status_inside(reply))

    def _connect(self) -> tuple[Any, Any, Secrets, StopSuite | None]:
        """The SDK, its client for today's environment, and what a request of it must not show.

        A suite that replays needs no key until a request has to go out. The last value is the
        refusal for that moment.
        """
        url = self.server()
        vendor = vendor_of(url)
        key = find_key(self.name, vendor, self.api_key_env)
        try:
            return *self._sign_in(url, vendor, key), None
        except StopSuite as refusal:
            if key or not REPLAYING.get():
                raise
            return *self._sign_in(url, vendor, Key("-", "")), refusal

    def _sign_in(self, url: str, vendor: str | None, key: Key | None) -> tuple[Any, Any, Secrets]:
        if key is None and self.api_key_env:
            raise self.missing_key()
        if key and key.misdirected:
            self._warn_of(key, url)
        login = msgspec.json.encode(self.login(key, vendor))
        prefix = f"{self.name.upper()}_"
        environment = tuple((n, os.environ.get(n)) for n in os.environ if n.startswith(prefix))
        sdk, client = _client(type(self).name, url, login, environment)
        if not (client.api_key or _has_token(client)):
            raise self.missing_key()
        headers = {**custom_headers(self.name), "key": key.value if key else "-"}
        return sdk, client, Secrets(url, headers, [self.base_url or ""])

    def missing_key(self) -> StopSuite:
        shown = variable_phrase(self.api_key_env or f"{self.name.upper()}_API_KEY")
        return StopSuite(f"{self.name}/{self.model} needs a key, and {shown} is not set")

    def _warn_of(self, key: Key, url: str) -> None:
        if not vars(self).get("_warned"):
            warnings.warn(
                f"{self.name}/{self.model} sends the key in {key.variable} to "
                f"{vendor_of(url)}, which is another vendor: name the key that is meant for it "
                "in api_key_env",
                stacklevel=1,
            )
            vars(self)["_warned"] = True


@functools.lru_cache(maxsize=32)
def _client(name: str, url: str, login: bytes, environment: object) -> tuple[Any, Any]:
    """`environment` is what the SDK reads by itself: when that changes, so must the client."""
    try:
        sdk = importlib.import_module(name)
    except ImportError as exc:
        sentence = f"provider {name} needs its SDK: pip install {name}"
        raise StopSuite(sentence, cause=exc, loading=True) from None
    parts = urlsplit(url)
    options = {
        # The SDKs put the path after a query that is left in the address.
        "base_url": parts._replace(query="", fragment="").geturl(),
        "default_query": dict(parse_qsl(parts.query, keep_blank_values=True)),
        "http_client": connection.client(url),
        "max_retries": 0,
        **msgspec.json.decode(login),
    }
    try:
        return sdk, (sdk.OpenAI if name == "openai" else sdk.Anthropic)(**options)
    except Exception as exc:  # such as a profile that is named and is not there
        raise StopSuite(f"the SDK of {name} refuses its credentials", cause=exc) from None


def _has_token(client: Any) -> bool:
    return bool(getattr(client, "auth_token", None) or getattr(client, "credentials", None))


def _unusable(reply: ModelReply, who: str, secrets: Secrets) -> Unusable | None:
    text = secrets.excerpt(reply.text)
    if reply.reason == "model_context_window_exceeded":
        sentence = f"the reply of {who} was cut off at the end of the context window"
        return CutOff(sentence, private=text)
    if reply.finish == "cut":
        sentence = f"the reply of {who} was cut off at the token limit: raise max_tokens"
        return CutOff(sentence, private=text)
    if reply.finish == "broken":
        said = secrets.excerpt(f"{reply.reason}: {reply.text}")
        return Unusable(f"the reply of {who} stopped before its end", private=said)
    if not (reply.text.strip() or reply.asked):
        what = "has nothing but reasoning" if reply.reasoning else "is empty"
        return Unusable(f"the reply of {who} {what}")
    return None


def _merged(own: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge at every depth. Otherwise the value in `extra` wins."""
    merged = dict(own)
    for key, value in extra.items():
        both = isinstance(value, Mapping) and isinstance(own.get(key), Mapping)
        merged[key] = _merged(own[key], value) if both else value
    return merged


def _encodable(value: Any) -> Any:
    """A lone surrogate, as in an answer that was cut mid-character, cannot be sent."""
    if isinstance(value, Mapping):
        return {key: _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value
