"""Replaces the personal data that `pii_absent` finds by stand-ins, such as <EMAIL_1>."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from digline.checks.builtin.pii import find_pii, plain_text
from digline.core.records.response import tool_arguments
from digline.importing.scratch import Scratch

_ENCODED_FILE = re.compile(r"(?:data:[\w/.+-]+;base64,)?[A-Za-z0-9+/]{200,}={0,2}")
#: The keys of a message's own structure, which say nothing of what a value is.
_NEUTRAL_KEYS = ("role", "content", "text", "arguments", "function", "tool_calls")


#: Gives the text that takes the place of a value of a kind.
StandIn = Callable[[str, str], str]


class StandIns:
    """One value has one stand-in throughout an import. It is a count, so it tells nothing.

    `counts` has the number of different values of each kind.
    """

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self.counts: Counter[str] = Counter()

    def __call__(self, kind: str, found: str) -> str:
        same = found.casefold() if kind == "email" else re.sub(r"\W", "", found).casefold()
        number, is_new = self._scratch.number(kind, same)
        self.counts[kind] += is_new
        return f"<{kind.upper()}_{number}>"


def replace_pii(value: Any, stand_in: StandIn, keys: str = "") -> Any:
    """A copy of a JSON value. The `keys` above it may say that a number is an order's."""
    if isinstance(value, dict):
        copy = {}
        for key, item in value.items():
            above = keys if key in _NEUTRAL_KEYS else f"{keys} {key}"
            name = key if key in _NEUTRAL_KEYS else _in_text(key, stand_in, "")
            copy[name] = replace_pii(item, stand_in, above)
        return copy
    if isinstance(value, list):
        return [replace_pii(item, stand_in, keys) for item in value]
    if type(value) is int:
        text = _in_text(str(value), stand_in, keys)
        return value if text == str(value) else text
    if not isinstance(value, str) or _ENCODED_FILE.fullmatch(value):
        return value
    # A tool's arguments and results are JSON text, and have to stay that.
    if value.startswith(("{", "[")) and (inner := tool_arguments(value)) is not value:
        replaced = replace_pii(inner, stand_in, keys)
        return value if replaced == inner else json.dumps(replaced, ensure_ascii=False)
    return _in_text(value, stand_in, keys)


def _in_text(text: str, stand_in: StandIn, keys: str) -> str:
    text = _substitute(text, stand_in, keys)
    # What shows only once escapes and wide digits are undone costs a text its spelling.
    plain = plain_text(text)
    if plain != text and (clean := _substitute(plain, stand_in, keys)) != plain:
        return clean
    return text


def _substitute(text: str, stand_in: StandIn, keys: str) -> str:
    label = f"{keys}: "
    line = label + text
    pieces, done = [], len(label)
    for start, end, kind in sorted(find_pii(line), key=lambda each: (each.start, -each.end)):
        if start >= done:
            pieces += [line[done:start], stand_in(kind, line[start:end])]
        done = max(done, end)
    return "".join([*pieces, line[done:]])
