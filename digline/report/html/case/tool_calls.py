"""An answer's tool calls beside those of another answer: which steps differ, and how."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from digline.core.records.response import ToolCall, tool_arguments
from digline.core.records.tool_steps import pair_steps
from digline.report.html.word_diff import MarkedText, mark_pair
from digline.report.phrases import as_text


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
    was, now = (list(map(_texts, calls or ())) for calls in (before, after))
    old, new = (
        [_unpaired(number, each, most, alone=compared) for number, each in enumerate(side, 1)]
        for side in (was, now)
    )
    for here, there in pair_steps(before or (), after or ()):
        one, other = was[here], now[there]
        arguments = mark_pair(one.arguments, other.arguments, most=most)
        results = mark_pair(one.result, other.result, most=most)
        old[here] = ToolCallView(here + 1, one.call, arguments[0], results[0])
        new[there] = ToolCallView(there + 1, other.call, arguments[1], results[1])
    return old, new


class _CallTexts(NamedTuple):
    """A call, with its arguments and its result as they are read."""

    call: ToolCall
    arguments: str | None
    result: str | None


def _texts(call: ToolCall) -> _CallTexts:
    values = tool_arguments(call.arguments), _unescape(call.result)
    return _CallTexts(call, *(None if each is None else as_text(each) for each in values))


def _unescape(result: Any) -> Any:
    """A result is often JSON text, in which all but ASCII is written as escapes."""
    if isinstance(result, str) and "\\u" in result:
        with contextlib.suppress(ValueError, RecursionError):
            return json.dumps(json.loads(result), ensure_ascii=False)
    return result


def _unpaired(number: int, texts: _CallTexts, most: int, *, alone: bool) -> ToolCallView:
    arguments, result = (
        mark_pair(text, None, most=most)[0] for text in (texts.arguments, texts.result)
    )
    return ToolCallView(number, texts.call, arguments, result, alone)
