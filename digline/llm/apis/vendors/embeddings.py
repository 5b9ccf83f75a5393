"""OpenAI's embeddings, and the older ones of Ollama, whose path ends in the same way."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from digline.core.records.response import Usage
from digline.llm.apis import parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.replies import ModelReply
from digline.llm.apis.usage import ReportedUsage, read_usage

_SPLITS = {"input": parts.plain_input, "prompt": parts.plain_input}


class _Embeddings(msgspec.Struct):
    """A whole reply."""

    data: list[Any]
    model: str | None = None
    usage: dict[str, Any] | None = None


def _read(reply: object) -> ModelReply:
    """It has no text: vectors differ in their last digits from one call to the next."""
    if isinstance(reply, dict) and isinstance(reply.get("embedding"), list):
        return ModelReply("", vectors=(reply,))
    read = msgspec.convert(reply, _Embeddings)
    metered = read_usage({"completion_tokens": 0, **(read.usage or {})})
    if metered.usage is None and type(total := (read.usage or {}).get("total_tokens")) is int:
        metered = ReportedUsage(Usage(total))
    return ModelReply("", model=read.model, metered=metered, vectors=tuple(read.data))


def _is_request(body: parts.Body) -> bool:
    return "model" in body and isinstance(body.get("input", body.get("prompt")), str | list)


API = Api(
    name="embeddings",
    provider="openai",
    path=re.compile(r"/embeddings/?$"),
    is_request=_is_request,
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=lambda body: server_state.points_outside(body.get("input")),
    read=_read,
    labels=frozenset({"user", "keep_alive"}),
    embeds=lambda model: True,
)
