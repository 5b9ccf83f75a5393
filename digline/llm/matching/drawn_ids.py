"""Ids that digline draws for a sample, which are known again wherever an application puts them."""

from __future__ import annotations

import re
import uuid

#: In the last group of a UUID. Its two ends stay random, since people shorten an id to those.
_MARK = "d1611e"
_DRAWN = re.compile(rf"[0-9a-f]{{8}}(?:-?[0-9a-f]{{4}}){{3}}-?{_MARK}[0-9a-f]{{6}}")


def draw_id() -> str:
    """A UUID as 32 hex digits."""
    digits = uuid.uuid4().hex
    return digits[:20] + _MARK + digits[26:]


def has_drawn_id(text: str) -> bool:
    return _MARK in text and bool(_DRAWN.search(text))


def without_drawn_ids(text: str) -> str:
    return _DRAWN.sub(_MARK, text) if _MARK in text else text
