"""Recognises a request to a model, and decides which recorded requests equal it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import filterfalse
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from digline.core.records.model_calls import Identity, ModelCall
from digline.core.records.settings.volatile import Patterns
from digline.llm.apis.base import Api
from digline.llm.apis.catalogue import api_at as api_at
from digline.llm.matching import credentials
from digline.llm.matching.credentials import hide_secrets, longest_first
from digline.llm.matching.drawn_ids import without_drawn_ids
from digline.llm.matching.masks import mask_body, mask_url
from digline.transport.secrets import is_placeholder

Headers = Sequence[tuple[bytes, bytes]]


class _Address(NamedTuple):
    """A URL taken apart. Neither `plain` nor `query` holds its `secrets`.

    :param counted: What of the `query` may change the reply.
    """

    plain: str
    query: list[tuple[str, str]]
    counted: list[tuple[str, str]]
    digest: str
    model: str | None
    secrets: tuple[str, ...]


@dataclass
class ModelRequest:
    """A request to a model. `text` is its `body` as JSON, without the `secrets` that it carries.

    :param transport: The kind of the client's transport, where that may be a stub.
    :param volatile: The patterns that do not count. Its draw sets them before it looks for a reply.
    """

    api: Api
    url: str
    headers: Headers
    body: dict[str, Any]
    transport: str = ""
    volatile: Patterns = ()

    def __post_init__(self) -> None:
        self._address = _read_url(self.url, self.api.path)
        #: The URL without its query and its credentials.
        self.address = self._address.plain
        self.url_digest = self._address.digest
        counted = tuple([each for each in self.headers if not _is_inert(each[0])])
        self.headers_digest, in_headers = _read_headers(counted)
        self._keys = self._address.secrets + in_headers
        self._in_body = tuple(credentials.credentials_in_body(self.body))
        self.secrets = _secrets_among(self._keys, self._in_body)
        self.text = self._as_text(self.body, self.secrets)
        #: The digest of what in the body may change the reply.
        self.body_digest = _text_digest(self._text_without_labels())
        model = self._address.model or self.body.get("model")
        self.model = model if isinstance(model, str) else None
        #: The ids of the earlier replies that it goes on from.
        self.handles = [id for id in self.api.handles(self.body) if id and isinstance(id, str)]

    @property
    def fields(self) -> dict[str, Any]:
        """The body, with the model that the URL names and the headers that stand for fields."""
        fields = {**self.body, "model": self.model}
        if self.api.header_fields:
            sent = {name.lower(): value for name, value in map(_decode_header, self.headers)}
            fields |= {name: sent[name] for name in self.api.header_fields if name in sent}
        return fields

    def _text_without_labels(self) -> str:
        if self.api.labels.isdisjoint(self.body):
            return self.text
        return self._as_text(self.api.without_labels(self.body), self.secrets)

    @property
    def masked_url_digest(self) -> str:
        """The digest of the URL without its volatile text. Empty when it has none."""
        if not self.volatile:
            return ""
        masked = mask_url(self.volatile, without_drawn_ids(self.address), self._address.counted)
        return _digest([masked, self._address.model]) if masked else ""

    @property
    def identity(self) -> Identity:
        """What equal requests share."""
        if not self.volatile:
            return self.url_digest, self.headers_digest, self.body_digest
        body = _masked_digest(self.api, self.volatile, self.text) or self.body_digest
        return self.masked_url_digest or self.url_digest, self.headers_digest, body

    @cached_property
    def format_2_identity(self) -> Identity:
        """The identity by which the recordings of format 2 were made, and go on matching."""
        counted = [
            (name.lower(), value)
            for name, value in map(_decode_header, self.headers)
            if not credentials.FORMAT_2_INERT_HEADER.fullmatch(name.lower())
            and not credentials.SECRET_NAME.search(name)
        ]
        url_digest = _digest([self.address, self._address.query])
        return (
            url_digest,
            _digest(sorted(counted)),
            self._as_text(self.body, longest_first(self._keys + self._in_body)),
        )

    def matches(self, call: ModelCall) -> bool:
        """Whether the recorded `call` asked the same. A stub's reply is only for its like."""
        if call.stub not in (None, self.transport):
            return False
        return self.is_exactly(call) or (bool(self.volatile) and self._matches_masked(call))

    def is_exactly(self, call: ModelCall) -> bool:
        """Whether `call` asked the same with no volatile text left out."""
        if not call.body_digest:
            return call.identity == self.format_2_identity
        return (
            call.body_digest == self.body_digest
            and call.url_digest == self.url_digest
            and call.headers_digest == self.headers_digest
        )

    def _matches_masked(self, call: ModelCall) -> bool:
        exact = self.url_digest, self.headers_digest
        url, headers = exact if call.body_digest else self.format_2_identity[:2]
        same_url = call.url_digest == url or "" != call.masked_url_digest == self.masked_url_digest
        if not (same_url and call.headers_digest == headers and call.request):
            return False
        # An id stands for all that the server kept of a reply, so no pattern may hide it.
        if not all(f'"{id}"' in call.request for id in self.handles):
            return False
        recorded = _masked_digest(self.api, self.volatile, call.request)
        return (recorded or call.body_digest or call.request) in (self.identity[2], self.text)

    def _as_text(self, body: dict[str, Any], secrets: Sequence[str]) -> str:
        return hide_secrets(secrets, self.api.stable_text(msgspec.json.encode(body).decode()))


def model_request(
    api: Api, url: str, headers: Headers, content: bytes, transport: str = ""
) -> ModelRequest | None:
    """The request, or None when its body shows that it is other traffic after all."""
    try:
        body = msgspec.json.decode(content)
        if isinstance(body, dict) and api.is_request(body):
            return ModelRequest(api, url, headers, body, transport)
    except (ValueError, RecursionError):
        pass
    return None


@lru_cache(maxsize=64)
def _masked_digest(api: Api, patterns: Patterns, text: str) -> str | None:
    """The digest of a body without its volatile text. None when it has none."""
    try:
        body = api.without_labels(msgspec.json.decode(without_drawn_ids(text), type=dict))
        masked = mask_body(patterns, body)
    except (ValueError, RecursionError):  # hiding a key may have broken it
        return None
    return None if masked == body else _text_digest(msgspec.json.encode(masked).decode())


@lru_cache(maxsize=64)
def _read_headers(headers: tuple[tuple[bytes, bytes], ...]) -> tuple[str, tuple[str, ...]]:
    """The digest of those that may change the reply, and the secrets in any."""
    secrets, counted = [], []
    for name, value in map(_decode_header, headers):
        is_secret = credentials.SECRET_NAME.search(name)
        if is_secret:
            secrets.append(value.rpartition(" ")[2])
        if not is_secret or credentials.ROUTING_KEY.search(name):
            counted.append((name.lower(), without_drawn_ids(value)))
    return _digest(sorted(counted)), tuple(secrets)


@lru_cache(maxsize=64)
def _secrets_among(keys: tuple[str, ...], in_body: tuple[str, ...]) -> tuple[str, ...]:
    return longest_first([*filterfalse(is_placeholder, keys), *in_body])


def _decode_header(header: tuple[bytes, bytes]) -> tuple[str, str]:
    name, value = (part.decode("utf-8", "backslashreplace") for part in header)
    return name, value


@lru_cache(maxsize=256)
def _is_inert(name: bytes) -> bool:
    return bool(credentials.INERT_HEADER.fullmatch(name.decode("latin-1").lower()))


@lru_cache(maxsize=64)
def _read_url(url: str, path: re.Pattern[str]) -> _Address:
    parts = urlsplit(url)
    plain = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    query = [pair for pair in pairs if not credentials.SECRET_NAME.search(pair[0])]
    secrets = [value for name, value in pairs if credentials.SECRET_NAME.search(name)]
    counted = [
        (name, without_drawn_ids(value))
        for name, value in query
        if not credentials.SIGNING_PARAMETER.fullmatch(name)
    ]
    found = path.search(parts.path)
    model = unquote(found["model"]) if found and "model" in path.groupindex else None
    digest = _digest([without_drawn_ids(plain), counted])
    return _Address(plain, query, counted, digest, model, (*secrets, parts.password or ""))


def _text_digest(text: str) -> str:
    return hashlib.blake2b(without_drawn_ids(text).encode(), digest_size=12).hexdigest()


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=8).hexdigest()
