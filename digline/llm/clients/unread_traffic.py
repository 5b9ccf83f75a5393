"""Tells model traffic that digline cannot read from traffic that is none of its business."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import urlsplit

import msgspec

from digline.core.records.doubts import Doubt
from digline.llm.replay.requests import Headers, api_at

#: Hosts that serve nothing but models.
_VENDOR = re.compile(
    r"api\.(openai|anthropic|cohere|groq|deepseek|voyageai)\.com|api\.(mistral|x|together|fireworks"
    r"|perplexity|cerebras|cohere)\.ai|api\.together\.xyz|openrouter\.ai|.+\.openai\.azure\.com"
    r"|.+\.services\.ai\.azure\.com|(generativelanguage|(.+-)?aiplatform)\.googleapis\.com"
    r"|(bedrock(-agent|-agentcore)?(-runtime)?|runtime\.sagemaker)(-fips)?\..+\.amazonaws\.com"
)
#: What costs nothing and asks no model, though it goes to a model's host.
_FREE = re.compile(
    r"(count[-_]?tokens|/input_tokens|/(de)?tokenize|/moderations|/traces/ingest|/files|/cancel"
    r"|/conversations(/[^/]+/items)?|/api/(show|pull)|/(oauth2?/)?token)/?$",
    re.I,
)
_NAMED_APIS: tuple[tuple[Doubt, re.Pattern[str]], ...] = (
    ("compaction", re.compile(r"/responses/compact/?$")),
    ("completions", re.compile(r"(?<!/chat)/complet(e|ions)/?$")),
    ("images", re.compile(r"/images/(generations|edits|variations)/?$")),
    ("audio", re.compile(r"/audio/(speech|transcriptions|translations)/?$")),
    ("video", re.compile(r"/videos/?$")),
    ("rerank", re.compile(r"/rerank/?$")),
    ("batches", re.compile(r"/batches/?$")),
    ("assistants", re.compile(r"/threads/([^/]+/)?runs")),
)
#: Paths that only a model's API has, whatever the body.
_ONLY_MODELS = re.compile(
    r"/chat/completions|/audio/(transcriptions|translations)|/images/(edits|variations)"
    r"|/models/[^/]+(:|%3A)[a-zA-Z]+$|/model/.+/(invoke|converse)[a-z-]*$"
    r"|/guardrail/.+/version/[^/]+/apply$"
)
#: With a model's name, any of these makes a body a question to it.
_QUESTIONS = frozenset({"messages", "prompt", "input", "inputs", "contents", "texts", "documents"})

#: The hosts that model calls went to in this process. They may serve other things too.
_MODEL_HOSTS: set[str] = set()


def note_model_host(url: str) -> None:
    _MODEL_HOSTS.add(url.split("/", 3)[2])


def why_unread(url: str, headers: Headers, body: bytes | None) -> Doubt | None:
    """What kind of model traffic a POST is that digline could not read. None when it is none."""
    parts = urlsplit(url)
    path = parts.path
    if _FREE.search(path):
        return None
    named = next((name for name, pattern in _NAMED_APIS if pattern.search(path)), None)
    is_read = api_at(path) is not None
    is_hidden = body is None or any(name.lower() == b"content-encoding" for name, _ in headers)
    is_model_host = parts.netloc.rpartition("@")[2] in _MODEL_HOSTS
    fields = _fields_beside_a_model(body)
    if not (
        _VENDOR.fullmatch(parts.hostname or "")
        or _ONLY_MODELS.search(path)
        or (is_model_host and (named or fields or (is_read and is_hidden)))
        or (fields and (named or fields & _QUESTIONS))
    ):
        return None
    return "upload" if is_read and is_hidden else named or "other_api"


def is_model_socket(url: str) -> bool:
    """Whether a WebSocket to `url` talks to a model."""
    parts = urlsplit(url)
    is_model_path = re.search(r"/v1/(realtime|responses)$|BidiGenerateContent", parts.path)
    return bool(is_model_path or _VENDOR.fullmatch(parts.hostname or ""))


def _fields_beside_a_model(body: bytes | None) -> set[str]:
    """The fields of a JSON object that names a model. None of any other body."""
    if not body or b'"model"' not in body:
        return set()
    try:
        fields: dict[str, Any] = msgspec.json.decode(body, type=dict)
    except (ValueError, RecursionError):
        return set()
    return set(fields) if isinstance(fields.get("model"), str) else set()
