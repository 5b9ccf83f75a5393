"""A conversation beside an earlier one, turn by turn, each turn with its own verdicts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec.structs import replace

from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import RED
from digline.core.records.response import Response
from digline.report.html.case.answers import AnswerPair, pair_answers
from digline.report.html.case.transcripts import TranscriptTurn, split_transcript, turns_of
from digline.report.html.word_diff import MarkedText, mark_pair

_TURN_CHECK = re.compile(r"turn (\d+) ")
_NO_TURN = TranscriptTurn(None, None)


class TurnView(NamedTuple):
    """One turn in two conversations. What comes before the user's first message has `number` 0.

    `said` has the user's earlier message and this one. This one broke off in a `crashed` turn.
    """

    number: int
    said: tuple[MarkedText | None, MarkedText | None]
    answers: AnswerPair
    differs: bool
    changes: Sequence[Change] = ()
    crashed: bool = False

    @property
    def said_differs(self) -> bool:
        old, new = self.said
        return bool(old and new and (old.has_changes or new.has_changes))

    @property
    def fails(self) -> bool:
        failing = (each.outcome in RED or each.after.status != "pass" for each in self.changes)
        return self.crashed or any(failing)


class ComparedAnswers(NamedTuple):
    """Two answers: the `turns` of a conversation, and all of the `answers` that is in no turn."""

    turns: list[TurnView]
    answers: AnswerPair


def pair_responses(
    before: Response | None,
    after: Response | None,
    room: int,
    case: CaseComparison | None = None,
    *,
    broken_off: bool = False,
) -> ComparedAnswers:
    """`case` has the verdicts of the turns. A conversation that was `broken_off` has none."""
    if not (after and (turns := turns_of(after))):
        return ComparedAnswers([], pair_answers(before, after, room))
    earlier = turns_of(before) if before else None
    views = _pair_turns(earlier or None, turns, room // 2, case, broken_off=broken_off)
    rest = (_outside_turns(before) if before and earlier else before), _outside_turns(after)
    return ComparedAnswers(views, pair_answers(*rest, room))


def _outside_turns(response: Response) -> Response | None:
    """A target that returns a transcript may report calls and passages for all of it."""
    pooled = not response.turns and (response.tool_calls or response.context)
    return replace(response, output=None) if pooled else None


def _pair_turns(
    before: Sequence[TranscriptTurn] | None,
    after: Sequence[TranscriptTurn],
    room: int,
    case: CaseComparison | None = None,
    *,
    broken_off: bool = False,
) -> list[TurnView]:
    """With None `before`, nothing is compared. Turns after a crash have nothing to show."""
    sides = [list(before or ()), list(after)]
    openings = [side.pop(0) if side and side[0].said is None else _NO_TURN for side in sides]
    if broken_off:
        del sides[0][len(sides[1]) :]
    pairs = [tuple(openings), *zip_longest(*sides, fillvalue=_NO_TURN)]
    views = []
    for number, (old, new) in enumerate(pairs):
        if number or (old, new) != (_NO_TURN, _NO_TURN):
            answers = pair_answers(old.reply, new.reply, room)
            same = old.said == new.said and (answers.same or not (old.reply or new.reply))
            crashed = broken_off and number == len(sides[1]) and new.reply is None
            view = TurnView(
                number=number,
                said=mark_pair(old.said, new.said, most=room),
                answers=answers,
                differs=before is not None and not same,
                changes=_changes_at(number, case) if case and not broken_off else (),
                crashed=crashed,
            )
            views.append(view)
    return views


def history_turns(history: Sequence[Mapping[str, Any]], room: int) -> list[TurnView]:
    """The messages that a case begins with, which are sent and not judged."""
    return _pair_turns(None, split_transcript(history), room)


def _changes_at(number: int, case: CaseComparison) -> list[Change]:
    """A turn's checks are among its case's own, and are named after it."""
    return [
        change
        for change in case.changes
        if change.rule in case.result.checks
        and (found := _TURN_CHECK.match(change.rule.name))
        and int(found[1]) == number
    ]
