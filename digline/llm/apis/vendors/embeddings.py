"""OpenAI's embeddings."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from digline.core.records.response import Usage
from digline.llm.apis import parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.replies import ModelReply
from digline.llm.apis.usage import ReportedUsage, read_usage


class _Embeddings(msgspec.Struct):
    """A whole reply."""

    data: list[Any]
    model: str | None = None
    usage: dict[str, Any] | None = None


def _read(reply: object) -> ModelReply:
    """It has no text: vectors differ in their last digits from one call to the next."""
    read = msgspec.convert(reply, _Embeddings)
    metered = read_usage({"completion_tokens": 0, **(read.usage or {})})
    if metered.usage is None and type(total := (read.usage or {}).get("total_tokens")) is int:
        metered = ReportedUsage(Usage(total))
    return ModelReply("", model=read.model, metered=metered, vectors=tuple(read.data))


API = Api(
    name="embeddings",
    provider="openai",
    path=re.compile(r"/embeddings/?$"),
    is_request=lambda body: "model" in body and isinstance(body.get("input"), str | list),
    parts=lambda body: parts.split_fields(body, {"input": parts.plain_input}),
    depends_on_server=lambda body: server_state.points_outside(body.get("input")),
    read=_read,
    labels=frozenset({"user"}),
    embeds=lambda model: True,
)
