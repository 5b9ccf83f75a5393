"""An answer beside an earlier one: its text, its tool calls and its passages."""

from __future__ import annotations

from typing import NamedTuple

from digline.core.records.response import Response
from digline.report.html.case.passages import PassageView, pair_passages
from digline.report.html.case.tool_calls import ToolCallView, steps
from digline.report.html.word_diff import MarkedText, mark_pair
from digline.report.phrases import as_text


class AnswerView(NamedTuple):
    """One answer as a page shows it. It has no `text` when its output is not known."""

    response: Response
    text: MarkedText | None
    steps: list[ToolCallView]
    passages: list[PassageView]


class AnswerPair(NamedTuple):
    """Two answers, of which either may be missing."""

    before: AnswerView | None
    after: AnswerView | None

    @property
    def same(self) -> bool:
        if self.before is None or self.after is None:
            return False
        return _content(self.before.response) == _content(self.after.response)


def pair_answers(before: Response | None, after: Response | None, room: int) -> AnswerPair:
    """`room` is about how many characters of each text are in view."""
    old, new = (each or Response(None) for each in (before, after))
    outputs = (None if each.output is None else as_text(each.output) for each in (old, new))
    texts = mark_pair(*outputs, most=room)
    calls = steps(old.tool_calls, new.tool_calls, room // 8)
    passages = pair_passages(old.context, new.context, room // 6)
    return AnswerPair(
        AnswerView(before, texts[0], calls[0], passages[0]) if before else None,
        AnswerView(after, texts[1], calls[1], passages[1]) if after else None,
    )


def _content(response: Response) -> object:
    return response.output, list(response.tool_calls or ()), list(response.context or ())
