"""Recognises a request to a model, and reduces it to what decides its reply."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import msgspec

from digline.core.records.model_calls import Api
from digline.transport.secrets import HIDDEN

Headers = Sequence[tuple[bytes, bytes]]

_GEMINI = re.compile(r"([^/:]+)(?::|%3A)(?:generateContent|streamGenerateContent)$")
_ENDINGS: dict[str, Api] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/embeddings": "embeddings",
    "/messages": "messages",
}
#: The field that holds what the model is asked, and its types. A chat service has a /messages too.
_ASKED: dict[Api, tuple[str, type | tuple[type, ...]]] = {
    "chat": ("messages", list),
    "responses": ("input", (str, list)),
    "embeddings": ("input", (str, list)),
    "messages": ("messages", list),
    "gemini": ("contents", (list, dict)),
}

_CREDENTIAL = re.compile(
    r"(^|[-_])(auth|authorization|cookie|credentials?|(api)?key|password|secret|sig|signature"
    r"|token)$",
    re.I,
)
#: Headers that say who asks, with which library or in which trace. Any other may change the reply.
_INERT_HEADER = re.compile(
    r"accept-encoding|connection|content-length|content-encoding|date|host|te|transfer-encoding"
    r"|user-agent|x-goog-api-client|x-goog-user-project|x-server-timeout|x-stainless-.*"
    r"|openai-organization|openai-project|http-referer|referer|x-title"
    r"|b3|baggage|newrelic|sentry-trace|traceparent|tracestate|x-b3-.*|x-datadog-.*"
    r"|x-cloud-trace-context|x-amz-date|(.*-)?(request|correlation|trace)-id|idempotency-key"
)
#: The top-level fields of a body in which an API takes credentials for other services.
_HOLDS_CREDENTIALS = ("tools", "mcp_servers", "data_sources", "extra_headers")
_SHORTEST_SECRET = 8
_DRAWN_ID = re.compile(r'("function(?:Call|Response)":\{"id":")(pyd_ai_[0-9a-f]{32})(?=")')


class ModelRequest(NamedTuple):
    """A request to a model. `text` is its `body` as JSON, without the `secrets` that it carries.

    `address` is its URL without the query and the credentials.
    """

    api: Api
    url_digest: str
    headers_digest: str
    text: str
    body: dict[str, Any]
    model: str | None
    address: str
    secrets: tuple[str, ...]

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.url_digest, self.headers_digest, self.text


def api_at(path: str) -> Api | None:
    """The API that a POST to this path would be a call of, on any host."""
    for ending, api in _ENDINGS.items():
        if path.endswith((ending, f"{ending}/")):
            return api
    return "gemini" if _GEMINI.search(path) else None


def model_request(api: Api, url: str, headers: Headers, content: bytes) -> ModelRequest | None:
    """The request, or None when its body shows that it is other traffic after all."""
    try:
        body = msgspec.json.decode(content)
        if not _has_shape(api, body):
            return None
        text = msgspec.json.encode(body).decode()
    except (ValueError, RecursionError):
        return None
    url_digest, address, named, in_url = _read_url(url)
    headers_digest, in_headers = _read_headers(tuple([h for h in headers if not _is_inert(h[0])]))
    found = {*in_url, *in_headers, *_credentials_in(body)}
    secrets = tuple(sorted((s for s in found if len(s) >= _SHORTEST_SECRET), key=len, reverse=True))
    model = named or body.get("model")
    return ModelRequest(
        api,
        url_digest,
        headers_digest,
        hide_secrets(secrets, _with_numbered_ids(text) if api == "gemini" else text),
        body,
        model if isinstance(model, str) else None,
        address,
        secrets,
    )


def hide_secrets(secrets: Sequence[str], text: str) -> str:
    """JSON text in which each of `secrets` is hidden."""
    for secret in secrets:
        text = text.replace(msgspec.json.encode(secret)[1:-1].decode(), HIDDEN)
    return text


def _with_numbered_ids(text: str) -> str:
    """Gemini's tool calls may have no id. One that a framework drew for it only pairs a result."""
    numbers: dict[str, int] = {}

    def numbered(found: re.Match[str]) -> str:
        return f"{found[1]}#{numbers.setdefault(found[2], len(numbers) + 1)}"

    return _DRAWN_ID.sub(numbered, text)


def _has_shape(api: Api, body: Any) -> bool:
    if not isinstance(body, dict):
        return False
    if api == "responses" and isinstance(body.get("prompt"), dict):
        return True  # a stored prompt brings its own model and input
    field, types = _ASKED[api]
    named = api in ("chat", "gemini") or "model" in body  # these may have the model in the URL
    return named and isinstance(body.get(field), types)


@lru_cache(maxsize=64)
def _read_headers(headers: tuple[tuple[bytes, bytes], ...]) -> tuple[str, tuple[str, ...]]:
    """The digest of those that may change the reply, and the secrets in the others."""
    secrets, behaving = [], []
    for raw in headers:
        name, value = (part.decode("utf-8", "backslashreplace") for part in raw)
        if _CREDENTIAL.search(name):
            secrets.append(value.rpartition(" ")[2])
        else:
            behaving.append((name.lower(), value))
    return _digest(sorted(behaving)), tuple(secrets)


@lru_cache(maxsize=256)
def _is_inert(name: bytes) -> bool:
    return bool(_INERT_HEADER.fullmatch(name.decode("latin-1").lower()))


@lru_cache(maxsize=64)
def _read_url(url: str) -> tuple[str, str, str | None, tuple[str, ...]]:
    """Its digest and its address without credentials, the model that it names, and its secrets."""
    parts = urlsplit(url)
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    query = parse_qsl(parts.query, keep_blank_values=True)
    kept = [(name, value) for name, value in query if not _CREDENTIAL.search(name)]
    secrets = [value for name, value in query if _CREDENTIAL.search(name)]
    named = _GEMINI.search(parts.path)
    digest = _digest([address, kept])
    return digest, address, named[1] if named else None, (*secrets, parts.password or "")


def _credentials_in(body: dict[str, Any]) -> Iterator[str]:
    """Those of a gateway, a hosted tool or a data source. A function's schema holds none."""
    waiting: list[tuple[str, Any]] = [
        (name, value)
        for name, value in body.items()
        if name in _HOLDS_CREDENTIALS or name == "api_key"
    ]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, str):
            if _CREDENTIAL.search(name) or name == "connection_string":
                yield value
        elif isinstance(value, list):
            waiting += [(name, item) for item in value]
        elif isinstance(value, dict) and name.endswith("headers"):
            yield from (item for item in value.values() if isinstance(item, str))
        elif isinstance(value, dict) and not is_own_function(value):
            waiting += value.items()


def is_own_function(tool: dict[str, Any]) -> bool:
    """Whether `tool` declares a function that the application itself runs."""
    if "type" in tool:
        return tool["type"] in ("function", "custom")
    return "input_schema" in tool or set(tool) <= {"functionDeclarations", "function_declarations"}


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=8).hexdigest()
