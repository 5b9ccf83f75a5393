"""An agent's steps as lines of text, and how two lists of them differ."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Sequence

from digline.core.records.response import ToolCall, tool_arguments

#: Keys in the metadata of a tool check that fails: the tools called, and the steps it wanted.
CALLED, WANTED = "tools_called", "steps_expected"

_AROUND_A_CHANGE = 3


def step_text(call: ToolCall) -> str:
    """As in `refund(amount=20, order="A7")`."""
    arguments = tool_arguments(call.arguments)
    if arguments is None:
        return call.tool
    if not isinstance(arguments, dict):
        return f"{call.tool}({_written(arguments)})"
    named = (f"{name}={_written(arguments[name])}" for name in sorted(arguments))
    return f"{call.tool}({', '.join(named)})"


def numbered_diff(before: Sequence[str], now: Sequence[str]) -> Iterator[str]:
    """Each line of `now` with its number, and with + if it is new. A line that is gone has -."""
    opcodes = difflib.SequenceMatcher(None, before, now, autojunk=False).get_opcodes()
    width = len(str(len(now)))
    for tag, old_start, old_end, start, end in opcodes:
        sign = " " if tag == "equal" else "+"
        lines = [f"{sign} {at + 1:>{width}} {now[at]}" for at in range(start, end)]
        if tag != "equal":
            yield from (f"- {'':>{width}} {line}" for line in before[old_start:old_end])
        elif len(opcodes) > 1 and len(lines) > 2 * _AROUND_A_CHANGE + 1:
            lines = [*lines[:_AROUND_A_CHANGE], "  ...", *lines[-_AROUND_A_CHANGE:]]
        yield from lines


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=repr)
