"""Names the parts of a stored request: its prompt, messages, tools and settings."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from digline.core.records.model_calls import ModelCall
from digline.llm.apis.catalogue import api_named
from digline.llm.apis.parts import SYSTEM_PROMPT as SYSTEM_PROMPT
from digline.llm.apis.parts import Path


class PartText(NamedTuple):
    """The text of one part. A message is `in_conversation`, and so may follow from a reply.

    :param path: The keys and indexes that lead to it in the body. Empty when it is in the URL.
    """

    text: str
    in_conversation: bool = False
    path: Path = ()


def request_parts(call: ModelCall, *, ids: bool = True) -> dict[str, PartText]:
    """The parts by name, as in "user message 2", in the order in which they were sent."""
    seen: Counter[str] = Counter()
    parts = {}
    for name, part in _parts(call, ids):
        seen[name] += 1
        parts[name if seen[name] == 1 else f"{name} {seen[name]}"] = part
    return parts


def _parts(call: ModelCall, ids: bool) -> Iterator[tuple[str, PartText]]:
    whole = "request", PartText(call.request or "", True)
    if (api := api_named(call.api)) is None:
        yield whole
        return
    try:
        body = api.without_labels(json.loads(call.request or "{}"))
        if call.model:
            yield "model", PartText(call.model, path=("model",) if "model" in body else ())
        for part in api.parts(body):
            if part.path != ("model",):
                yield part.name, PartText(part.text(ids=ids), part.in_conversation, part.path)
    except (ValueError, RecursionError, AttributeError):  # hiding a key may have broken it
        yield whole
