"""A request without its volatile text. What names the model or the API's version always counts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from digline.core.records.settings.volatile import Patterns, mask_text

#: Their values are often dates, as in gpt-4o-2024-08-06 and api-version=2024-10-21.
_NEVER_MASKED = re.compile(r"models?|.*version", re.I)
_DEPLOYMENT = re.compile(r"/deployments/[^/]+")


def mask_body(patterns: Patterns, value: Any) -> Any:
    """`value` with each of its texts masked. Keys and numbers stay."""
    if isinstance(value, dict):
        return {
            key: item if _NEVER_MASKED.fullmatch(key) else _mask_all(patterns, item)
            for key, item in value.items()
        }
    return value


def _mask_all(patterns: Patterns, value: Any) -> Any:
    if isinstance(value, str):
        return mask_text(patterns, value)
    if isinstance(value, list):
        return [_mask_all(patterns, item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item if key == "model" else _mask_all(patterns, item) for key, item in value.items()
    }


def mask_url(
    patterns: Patterns, address: str, query: Sequence[tuple[str, str]]
) -> list[Any] | None:
    """What counts of a URL. None when the patterns find nothing in it."""
    pairs = [f"{name}={value}" for name, value in query if not _NEVER_MASKED.fullmatch(name)]
    texts = [address, *pairs]
    masked = [mask_text(patterns, text) for text in texts]
    kept = [pair for pair in query if _NEVER_MASKED.fullmatch(pair[0])]
    return None if masked == texts else [patterns, masked, kept, _DEPLOYMENT.findall(address)]
