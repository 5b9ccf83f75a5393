"""The list of the APIs that digline reads. To add one, write its module and name it here."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import msgspec

from digline.llm.apis.base import Api
from digline.llm.apis.replies import ModelReply
from digline.llm.apis.vendors import (
    anthropic,
    bedrock_converse,
    bedrock_invoke,
    embeddings,
    gemini,
    ollama,
    ollama_embeddings,
    openai_chat,
    openai_responses,
)

#: A path or a body is tried against each in this order.
APIS: tuple[Api, ...] = (
    openai_chat.API,
    openai_responses.API,
    embeddings.API,
    anthropic.API,
    gemini.API,
    bedrock_converse.API,
    bedrock_invoke.API,
    ollama.API,
    ollama_embeddings.API,
)

_BY_NAME = {api.name: api for api in APIS}


def api_named(name: str) -> Api | None:
    """The API of a stored call. None when a later version of digline stored it."""
    return _BY_NAME.get(name)


def api_at(path: str) -> Api | None:
    """The API that a POST to this path would be a call of, on any host."""
    for api in APIS:
        if api.path.search(path):
            return api
    return None


def read_any(reply: object) -> ModelReply | None:
    """A decoded reply in whichever API it is, or None when it is in none."""
    for api in APIS:
        if isinstance(reply, dict) and api.is_reply(reply):
            with contextlib.suppress(msgspec.ValidationError):
                return api.read(reply)
    return None


def assemble_any(events: Sequence[Any]) -> Any:
    """The whole reply of a stream in whichever API it is, or None when it is in none."""
    for api in APIS:
        if isinstance(whole := api.join_events(events), dict) and api.is_reply(whole):
            return whole
    return None
