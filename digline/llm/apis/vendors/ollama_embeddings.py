"""Ollama's own embeddings."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from digline.core.records.response import Usage
from digline.llm.apis import parts
from digline.llm.apis.base import Api
from digline.llm.apis.replies import ModelReply
from digline.llm.apis.usage import Count, ReportedUsage
from digline.llm.apis.vendors.ollama import LABELS

_SPLITS = {"input": parts.plain_input, "options": parts.settings}


class _Reply(msgspec.Struct):
    embeddings: list[Any]
    model: str | None = None
    prompt_eval_count: Count | None = None


def _read(reply: object) -> ModelReply:
    read = msgspec.convert(reply, _Reply)
    usage = None if read.prompt_eval_count is None else Usage(read.prompt_eval_count)
    vectors = tuple(read.embeddings)
    return ModelReply("", model=read.model, metered=ReportedUsage(usage), vectors=vectors)


API = Api(
    name="ollama_embeddings",
    provider="ollama",
    path=re.compile(r"/api/embed/?$"),
    is_request=lambda body: "model" in body and "input" in body,
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=lambda body: False,
    read=_read,
    labels=LABELS,
    embeds=lambda model: True,
)
