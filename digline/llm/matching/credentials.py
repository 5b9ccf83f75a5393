"""Finds the credentials in a request, and the headers that cannot change its reply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from digline.llm.apis.server_state import is_own_function
from digline.transport.secrets import HIDDEN

#: The name of a header, a parameter or a field whose value must not be stored.
SECRET_NAME = re.compile(
    r"(^|[-_])(auth|authorization|cookie|credentials?|(api)?key|password|secret|sig|signature"
    r"|token)$",
    re.I,
)
#: A secret that also says where the request goes, such as Portkey's virtual key. It counts.
ROUTING_KEY = re.compile(r"(virtual|rout(e|ing)|provider|model|config|deployment)[-_]?key$", re.I)
#: Headers that say who asks, with which library or in which trace. Any other may change the reply.
#: Recordings of format 2 were matched by this list, so it never changes: add to the next.
FORMAT_2_INERT_HEADER = re.compile(
    r"accept-encoding|connection|content-length|content-encoding|date|host|te|transfer-encoding"
    r"|user-agent|x-goog-api-client|x-goog-user-project|x-server-timeout|x-stainless-.*"
    r"|openai-organization|openai-project|http-referer|referer|x-title"
    r"|b3|baggage|newrelic|sentry-trace|traceparent|tracestate|x-b3-.*|x-datadog-.*"
    r"|x-cloud-trace-context|x-amz-date|(.*-)?(request|correlation|trace)-id|idempotency-key"
)
INERT_HEADER = re.compile(
    FORMAT_2_INERT_HEADER.pattern
    + r"|expect|keep-alive|amz-sdk-.*|x-amz-content-sha256|x-amz-user-agent"
    r"|x-amzn-bedrock-request-metadata"
    r"|helicone-(property-.*|session-.*|user-id)|x-litellm-call-id"
)
#: What a signed URL has beside its signature.
SIGNING_PARAMETER = re.compile(r"x-(amz|goog)-(algorithm|date|expires|signedheaders)", re.I)

#: The top-level fields of a body in which an API takes credentials for other services.
_HOLDS_CREDENTIALS = ("tools", "mcp_servers", "data_sources", "extra_headers", "api_key")
_SHORTEST_SECRET = 8


def credentials_in_body(body: dict[str, Any]) -> Iterator[str]:
    """Those of a gateway, a hosted tool or a data source. A function's schema holds none."""
    waiting: list[tuple[str, Any]] = [(n, body[n]) for n in _HOLDS_CREDENTIALS if n in body]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, str):
            if SECRET_NAME.search(name) or name == "connection_string":
                yield value
        elif isinstance(value, list):
            waiting += [(name, item) for item in value]
        elif isinstance(value, dict) and name.endswith("headers"):
            yield from (item for item in value.values() if isinstance(item, str))
        elif isinstance(value, dict) and not is_own_function(value):
            waiting += value.items()


def longest_first(secrets: Iterable[str]) -> tuple[str, ...]:
    """Those that are long enough to be found in a text, in the order in which to hide them."""
    long = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
    return tuple(sorted(long, key=len, reverse=True))


def hide_secrets(secrets: Sequence[str], text: str) -> str:
    """JSON text in which each of `secrets` is hidden."""
    for secret in secrets:
        text = text.replace(msgspec.json.encode(secret)[1:-1].decode(), HIDDEN)
    return text
