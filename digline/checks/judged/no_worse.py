"""A check that asks a judge whether an answer is worse than the case's reference answer."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any

from digline.checks.base import Scored
from digline.checks.judged.base import JudgedCheck, closed_object
from digline.checks.judged.judge import Question
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response, Score
from digline.transport.costs import CallCosts
from digline.transport.faults import Billed
from digline.transport.routines import Routine, run_routine

_TASK = """\
You compare two answers that an application gave to the same input. {criteria} Neither their \
order nor their length is a merit, and other words for the same content make no difference.

Reply with one JSON object that has two keys: "reason", one short sentence that names what the \
worse answer lacks or gets wrong, and "better", which is "first", "second" or "neither"."""
_USUAL_CRITERIA = "The better one is more correct and complete, and does more of what was asked."
_SCHEMA = closed_object(
    reason={"type": "string"}, better={"type": "string", "enum": ["first", "second", "neither"]}
)
#: A ruling as the score of the answer that was shown first.
_SCORES = {"first": 1.0, "second": 0.0, "neither": 0.5}


@dataclass(frozen=True)
class NoWorse(JudgedCheck):
    """The answer is no worse than the case's reference, which a promotion approved.

    Judges favour what they read first. So a sample fails only when `judge` prefers the reference
    in both orders, and it is never told which answer is which.

    :param criteria: What makes one answer better than another.
    """

    type = "no_worse"

    judge: Any = field(compare=False)
    criteria: str | None = None

    def validate(self) -> None:
        if self.criteria is not None:
            values.text(self.criteria, self.about("criteria"))
        super().validate()

    @property
    def needs_reference(self) -> bool:
        return True

    @property
    def judge_calls(self) -> int:
        return 2

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        if case.reference is None:
            raise UsageError("it needs a reference answer, which only a suite has")
        answer, reference = _as_shown(response), _as_shown(case.reference)
        if answer == reference:
            return True
        return run_routine(self._ask_both_ways(answer, reference, case))

    def _ask_both_ways(self, answer: object, reference: object, case: Case) -> Routine[Score]:
        """The answer goes first. Unless it loses there, the other order can change nothing."""
        costs = CallCosts()
        ruling = yield from self._judge.ask(self._question(answer, reference, case))
        costs.add(ruling)
        if ruling.value != _SCORES["second"]:
            return costs.on(Score(1))
        try:
            ruling = yield from self._judge.ask(self._question(reference, answer, case))
        except Billed as exc:
            costs.add(exc)
            raise costs.on_refusal(exc) from exc.__cause__
        costs.add(ruling)
        if ruling.value != _SCORES["first"]:
            return costs.on(Score(1))
        why = f": {ruling.reason}" if ruling.reason else ""
        return costs.on(Score(0, f'the reference, shown as "first", is better{why}'))

    def _question(self, first: object, second: object, case: Case) -> Question:
        # The application's own prompt is left out: it belongs to one of the two answers.
        given = {"input": dict(case.vars), "history": case.history, "context": case.context}
        material = {title: part for title, part in given.items() if part}
        criteria = f"What counts: {self.criteria}\n" if self.criteria else _USUAL_CRITERIA
        return Question(
            _TASK.format(criteria=criteria),
            {**material, "first": first, "second": second},
            _SCHEMA,
            '{"reason": "',
            "better",
            _read_ruling,
        )


def _as_shown(response: Response) -> object:
    """What a judge sees of an answer. A tool's result is no part of its merit."""
    if not response.tool_calls:
        return response.output
    turns = [({"turn": n}, turn) for n, turn in enumerate(response.turns, 1)] or [({}, response)]
    calls = [
        {**place, "tool": call.tool, "arguments": call.arguments}
        for place, turn in turns
        for call in turn.tool_calls or ()
    ]
    return {"tool_calls": calls, "answer": response.output}


def _read_ruling(ruling: dict[str, Any]) -> Score | None:
    better, reason = ruling.get("better"), ruling.get("reason")
    score = _SCORES.get(better.strip().lower()) if isinstance(better, str) else None
    return None if score is None else Score(score, None if reason is None else str(reason))
