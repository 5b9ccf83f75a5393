"""Finds a judge's final ruling in its reply: not a draft, and not one that it only quotes."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from digline.core.records.response import Response, Score

_OBJECT_START = re.compile(r'\{\s*"')
_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>|\[(/?)THINK\]")
_LONGEST_RULING = 200_000

Ruling = dict[str, Any]


def find_ruling(reply: Any, key: str, material: Mapping[str, str]) -> Ruling | None:
    """The one object with `key` that is the judge's own, or None when that is in any doubt."""
    reply = reply.output if isinstance(reply, Response) else reply
    if isinstance(reply, Score):
        return {"score": reply.value, "reason": reply.reason}
    if isinstance(reply, int | float):
        return {"score": float(reply)}
    if not isinstance(reply, str):
        return dict(reply) if isinstance(reply, Mapping) else None
    # A judge that quotes the material may drop keys or undo escapes.
    texts = {each for text in material.values() for each in (text, text.replace('\\"', '"'))}
    planted = [found for text in texts if key in text for found, _, _ in _objects(text, True)]
    final = _after_thinking(reply)
    own = [
        (found, end)
        for found, _, end in _objects(final, False)
        if key in found and not any(found.items() <= each.items() for each in planted)
    ]
    if not own or any(found[key] != own[0][0][key] for found, _ in own):
        return None
    ruling, end = own[-1]
    return None if _is_withdrawn(ruling, key, _prose(final[end:])) else own[0][0]


def _after_thinking(reply: str) -> str:
    """What follows the last block of reasoning. A tag inside a JSON object is only quoted."""
    tags = list(_THINKING_TAG.finditer(_prose(reply)))
    if not tags:
        return reply
    is_closing = "/" in tags[-1].groups()
    return reply[tags[-1].end() :] if is_closing else ""


def _is_withdrawn(ruling: Ruling, key: str, rest: str) -> bool:
    """Whether the judge went on to another verdict, which cannot be read."""
    if re.search(r"""\{\s*(["']|$)""", rest):
        return True
    pattern = rf"""\b{key}\b["'*\s]*(?:[:=]|(?:is|of|to|be)\s+(?=\d))["'*\s]*(\d*\.?\d+)?"""
    later = re.finditer(pattern, rest, re.I)
    return any(found[1] is None or float(found[1]) != ruling[key] for found in later)


def _prose(text: str) -> str:
    """`text` with each JSON object blanked out, and all else in its place."""
    pieces, last = [], 0
    for _, start, end in _objects(text, False):
        pieces += [text[last:start], " " * (end - start)]
        last = end
    return "".join([*pieces, text[last:]])


def _objects(text: str, nested: bool) -> Iterator[tuple[Ruling, int, int]]:
    """The JSON objects in a text, in a code fence or among prose, and where each one stands."""
    decoder = json.JSONDecoder(object_pairs_hook=_unambiguous, strict=False)
    end = 0
    for found in _OBJECT_START.finditer(text):
        start = found.start()
        if nested or start >= end:
            with contextlib.suppress(ValueError, RecursionError):
                value, length = decoder.raw_decode(text[start : start + _LONGEST_RULING])
                end = start + length
                yield value, start, end


def _unambiguous(pairs: list[tuple[str, Any]]) -> Ruling:
    found = dict(pairs)
    return found if len(found) == len(pairs) else dict.fromkeys(found)
