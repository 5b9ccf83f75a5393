"""What the providers that go through an official SDK share."""

from __future__ import annotations

import functools
import importlib
import os
from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from digline.calls import connection
from digline.calls.retry import Reply, Unusable, with_retries
from digline.calls.secrets import Secrets, variable_phrase
from digline.core.refusal import StopSuite
from digline.core.response import Response
from digline.providers.provider import Provider, Schema


@dataclass(frozen=True)
class SdkProvider(Provider):
    """The SDK builds and sends the request. Retries and the reading of the reply are digline's.

    The SDKs do not validate replies: a page of HTML comes back as a str, and `{}` as Nones.
    """

    home: ClassVar[str]

    @staticmethod
    def connect(sdk: Any, **options: Any) -> Any:
        """The SDK's function that sends one request and gives the raw reply."""
        raise NotImplementedError

    def request(self, prompt: str, system: str | None, schema: Schema | None) -> dict[str, Any]:
        raise NotImplementedError

    def read(self, reply: object) -> tuple[Response, str | None]:
        """The response, and what is wrong with it if it is not whole."""
        raise NotImplementedError

    def server(self) -> str:
        variable = f"{self.name.upper()}_BASE_URL"
        written = os.environ.get(variable, "").strip() or self.home
        return super().server() or connection.full_url(written, variable)

    def preflight(self) -> None:
        self._sender(self.server(), self._key())
        _ = self.priced  # the price list loads here, and not in the first calls' time

    def complete(self, prompt: str, system: str | None, schema: Schema | None) -> Response:
        url, key = self.server(), self._key()
        sdk, create = self._sender(url, key)
        secrets = Secrets(url, {"key": key}, [self.base_url or ""])
        request = self.request(_encodable(prompt), system and _encodable(system), schema)

        def send(seconds: float) -> Reply:
            try:
                raw = create(model=self.model, **request, timeout=seconds).http_response
            except sdk.APIStatusError as exc:
                raw = exc.response
            except sdk.APITimeoutError:
                raise TimeoutError from None
            except sdk.APIConnectionError as exc:
                said = str(exc.__cause__ or exc)
                raise ConnectionError(said) from None
            return Reply(raw.status_code, raw.headers, raw.content)

        who = f"{self.name}/{self.model}"
        body, latency_ms = with_retries(send, who, secrets, self.timeout)
        try:
            response, flaw = self.read(secrets.clean(msgspec.json.decode(body)))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            sentence = f"the reply of {who} is not one that its API defines"
            raise Unusable(sentence, private=secrets.excerpt(body)) from None
        if not (flaw or response.output.strip() or response.tool_calls):
            flaw = "is empty"
        if flaw:
            refusal = Unusable(
                f"the reply of {who} {flaw}", private=secrets.excerpt(response.output)
            )
            refusal.usage = response.usage
            raise refusal
        return replace(response, latency_ms=latency_ms)

    def _key(self) -> str:
        variable = self.api_key_env or f"{self.name.upper()}_API_KEY"
        shown = variable_phrase(variable)
        if key := os.environ.get(variable, "").strip():
            return connection.header_value(key, f"the key in {shown}")
        if self.api_key_env or self.server().startswith(self.home):
            raise StopSuite(f"{self.name}/{self.model} needs a key, and {shown} is not set")
        return "-"  # a server of one's own may need none, and the SDKs insist on one

    @classmethod
    @functools.lru_cache(maxsize=32)
    def _sender(cls, url: str, key: str) -> tuple[Any, Any]:
        try:
            sdk = importlib.import_module(cls.name)
        except ImportError as exc:
            sentence = f"provider {cls.name} needs its SDK: pip install {cls.name}"
            raise StopSuite(sentence, cause=exc, loading=True) from None
        options = {"base_url": url, "api_key": key, "http_client": connection.client()}
        return sdk, cls.connect(sdk, max_retries=0, **options)


def _encodable(text: str) -> str:
    """A lone surrogate, as in an answer that was cut mid-character, cannot be sent."""
    return text.encode("utf-8", "replace").decode()
