"""An answer's tool calls beside those of another answer: which steps differ, and how."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from digline.core.records.response import ToolCall, tool_arguments
from digline.report.html.word_diff import MarkedText, fold_text, word_diff
from digline.report.phrases import as_text

#: In a list of cases: how many calls are shown at each end, and how many of those that differ.
_AT_EACH_END, _MOST_DIFFERING = 2, 4


class ToolCallView(NamedTuple):
    """One call as a page shows it. It is `alone` when the other answer has no such step."""

    number: int
    call: ToolCall
    arguments: MarkedText | None
    result: MarkedText | None
    alone: bool = False

    @property
    def differs(self) -> bool:
        return self.alone or any(
            each and each.has_changes for each in (self.arguments, self.result)
        )


def steps(
    before: Sequence[ToolCall] | None, after: Sequence[ToolCall] | None, most: int
) -> tuple[list[ToolCallView], list[ToolCallView]]:
    """Both answers' calls, with about `most` characters of each value in view.

    None stands for calls that are not known, beside which nothing is marked.
    """
    compared = before is not None and after is not None
    old, new = (
        [_unpaired(number, call, most, compared) for number, call in enumerate(calls or (), 1)]
        for calls in (before, after)
    )
    for here, there in _pairs(before or (), after or ()):
        one, other = old[here].call, new[there].call
        arguments = _marked(_arguments(one), _arguments(other), most)
        results = _marked(one.result, other.result, most)
        old[here] = ToolCallView(here + 1, one, arguments[0], results[0])
        new[there] = ToolCallView(there + 1, other, arguments[1], results[1])
    return old, new


def in_brief(every: Sequence[ToolCallView]) -> list[ToolCallView]:
    """The first and the last steps, and the first few that differ."""
    differing = [step for step in every if step.differs][:_MOST_DIFFERING]
    kept = {step.number for step in (*every[:_AT_EACH_END], *differing, *every[-_AT_EACH_END:])}
    return [step for step in every if step.number in kept]


def _arguments(call: ToolCall) -> Any:
    return tool_arguments(call.arguments)


def _unpaired(number: int, call: ToolCall, most: int, alone: bool) -> ToolCallView:
    arguments, result = (_marked(each, None, most)[0] for each in (_arguments(call), call.result))
    return ToolCallView(number, call, arguments, result, alone)


def _marked(one: Any, other: Any, most: int) -> Sequence[MarkedText | None]:
    if one is None or other is None:
        return [None if each is None else fold_text(as_text(each), most) for each in (one, other)]
    return word_diff(as_text(one), as_text(other), most)


def _pairs(before: Sequence[ToolCall], after: Sequence[ToolCall]) -> list[tuple[int, int]]:
    """The places of calls that are equal and, between those, of calls of the same tool."""
    old, new = ([(c.tool, as_text(_arguments(c))) for c in calls] for calls in (before, after))
    equal = _matches(old, new)
    pairs = list(equal)
    old_from = new_from = 0
    for here, there in [*equal, (len(old), len(new))]:
        between = _matches(
            [tool for tool, _ in old[old_from:here]], [tool for tool, _ in new[new_from:there]]
        )
        pairs += [(old_from + one, new_from + other) for one, other in between]
        old_from, new_from = here + 1, there + 1
    return pairs


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    blocks = Indel.editops(old, new).as_matching_blocks()
    return [(block.a + at, block.b + at) for block in blocks for at in range(block.size)]
