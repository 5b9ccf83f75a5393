"""An agent's steps as lines of text, and how two lists of them differ."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from digline.core.basics.diffing import pair_by_kind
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


def pair_steps(before: Sequence[ToolCall], after: Sequence[ToolCall]) -> list[tuple[int, int]]:
    """The places of calls that are equal and, between those, of calls of the same tool."""
    old, new = ([_with_tool(step_text(call)) for call in calls] for calls in (before, after))
    return pair_by_kind(old, new)


def numbered_diff(before: Sequence[str], now: Sequence[str]) -> Iterator[str]:
    """Each line of `now` with its number, and with + if it is new. A line that is gone has -.

    A step whose arguments changed stands under the one that `pair_steps` gives it.
    """
    width = len(str(len(now)))
    pairs = pair_by_kind(list(map(_with_tool, before)), list(map(_with_tool, now)))
    lines: list[str] = []
    old_at = at = 0
    for here, there in [*pairs, (len(before), len(now))]:
        lines += (f"- {'':>{width}} {line}" for line in before[old_at:here])
        lines += (f"+ {place + 1:>{width}} {now[place]}" for place in range(at, there))
        if there < len(now) and before[here] == now[there]:
            lines.append(f"  {there + 1:>{width}} {now[there]}")
        elif there < len(now):
            lines += [f"- {'':>{width}} {before[here]}", f"+ {there + 1:>{width}} {now[there]}"]
        old_at, at = here + 1, there + 1
    for kept, group in groupby(lines, lambda line: line.startswith(" ")):
        run = list(group)
        if kept and 2 * _AROUND_A_CHANGE + 1 < len(run) < len(lines):
            run = [*run[:_AROUND_A_CHANGE], "  ...", *run[-_AROUND_A_CHANGE:]]
        yield from run


def _with_tool(step: str) -> tuple[str, str]:
    return step.partition("(")[0], step


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=repr)
