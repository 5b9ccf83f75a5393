"""Embeddings from OpenAI, or from any compatible server."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import msgspec
from msgspec.structs import replace

from digline.core.records.response import Response
from digline.llm.apis.replies import ModelReply
from digline.llm.apis.vendors.embeddings import API
from digline.llm.providers.openai import OpenAI
from digline.llm.providers.sdk import CompletionRequest


class _Embedding(msgspec.Struct):
    """One text's vector."""

    embedding: list[float]
    index: int = 0


@dataclass(frozen=True)
class OpenAIEmbeddings(OpenAI):
    """An embedding model. It is reached, retried and priced as a chat model is."""

    @classmethod
    def like(cls, provider: OpenAI) -> OpenAIEmbeddings:
        return cls(**{f.name: getattr(provider, f.name) for f in fields(provider) if f.init})

    def embed(self, texts: Sequence[str]) -> Response:
        """One call, whose `output` has a vector for each text."""
        response, reply = self.exchange(CompletionRequest(texts))
        return replace(response, output=list(reply.vectors or ()))

    def body(self, request: CompletionRequest) -> dict[str, Any]:
        return {"input": request.messages}

    def send(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        required = {name: body.pop(name) for name in ("model", "input")}
        return client.embeddings.with_raw_response.create(
            **required, encoding_format="float", extra_body=body, timeout=seconds
        )

    def read(self, reply: object) -> ModelReply:
        read = API.read(reply)
        entries = sorted(msgspec.convert(read.vectors, list[_Embedding]), key=lambda e: e.index)
        return replace(read, text="vectors", vectors=tuple(each.embedding for each in entries))
