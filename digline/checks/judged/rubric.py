"""Checks that ask a judge to grade one answer: by a rubric, or against its context."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from digline.checks.base import Scored
from digline.checks.judged.base import JudgedCheck, closed_object
from digline.checks.judged.judge import Question
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response, Score
from digline.core.records.templates import Template
from digline.transport.routines import Routine, run_routine

_RUBRIC_TASK = """\
You grade an application's answer against this rubric:

{rubric}

Reply with one JSON object that has two keys: "reason", one short sentence, and "score", a number \
from 0 to 1. 1 means that the answer meets the rubric fully, and 0 that it does not at all."""
_RUBRIC_SCHEMA = closed_object(
    reason={"type": "string"}, score={"type": "number", "enum": [n / 10 for n in range(11)]}
)

_CLAIMS_TASK = """\
You check whether an application's answer keeps to its context. List each factual claim that the \
answer makes. A claim is supported only if the context states or directly implies it.

Reply with one JSON object that has the key "claims": a list of objects, each with "claim", the \
claim in a few words, and "supported", true or false."""
_CLAIM = closed_object(claim={"type": "string"}, supported={"type": "boolean"})
_CLAIMS_SCHEMA = closed_object(claims={"type": "array", "items": _CLAIM})
_NO_CLAIM = Score(1, "the answer makes no claim", {"claims": 0, "supported": 0}, declined=True)


def _material(**parts: Any) -> dict[str, Any]:
    empty: tuple[object, ...] = (None, "", (), [], {})
    return {title: part for title, part in parts.items() if part not in empty or title == "answer"}


def input_material(response: Response, case: Case) -> dict[str, Any]:
    """What a judge is told of the question: the case's history, and the input after it."""
    asked = dict(case.vars) if response.input is None else response.input
    history = list(case.history)
    if history and isinstance(asked, list | tuple) and list(asked[: len(history)]) == history:
        asked = asked[len(history) :]
    return _material(history=history, input=asked)


def _retrieved(response: Response) -> str | None:
    """The passages that the application found. A judge may have to check a citation by its id."""
    if response.context is None:
        return None
    passages = (f"[{each.id}] {each.text}" if each.id else each.text for each in response.context)
    return "\n\n".join(passages).strip() or "(No passage was retrieved.)"


@dataclass(frozen=True)
class LlmRubric(JudgedCheck):
    """The score that `judge` gives the answer against `rubric`."""

    type = "llm_rubric"

    rubric: str
    judge: Any = field(compare=False)
    threshold: float = field(kw_only=True)

    def validate(self) -> None:
        values.text(self.rubric, self.about("rubric"))
        super().validate()

    @cached_property
    def _rubric(self) -> Template:
        # A rubric may well speak of a placeholder, such as {name}, that is no var.
        return Template(self.rubric, "rubric", self, strict="none")

    def lacks(self, case: Case) -> str | None:
        self._rubric.fill(case)  # it refuses a slot that this case cannot fill
        return None

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        material = _material(
            **input_material(response, case),
            context="\n\n".join(case.context),
            retrieved=_retrieved(response),
            reference=case.expected,
            tool_calls=response.tool_calls,
            answer=response.output,
        )
        task = _RUBRIC_TASK.format(rubric=self._rubric.fill(case))
        question = Question(task, material, _RUBRIC_SCHEMA, '{"reason": "', "score", _rated)
        return run_routine(self._judge.ask(question))


def _rated(ruling: dict[str, Any]) -> Score | None:
    score, reason = ruling.get("score"), ruling.get("reason")
    if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= 1:
        return None
    return Score(score, None if reason is None else str(reason))


class _Claim(msgspec.Struct):
    """One claim of an answer, as its judge lists it."""

    supported: bool
    claim: str = ""


@dataclass(frozen=True)
class Faithfulness(JudgedCheck):
    """The share of the answer's claims that its context supports, as `judge` sees it.

    The context is what the application retrieved or, when it reports none, the case's own.
    """

    type = "faithfulness"

    judge: Any = field(compare=False)
    threshold: float = field(kw_only=True)

    @property
    def needs_context(self) -> bool:
        return True

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        return run_routine(self._routine(response, case))

    def _routine(self, response: Response, case: Case) -> Routine[Score]:
        if not (context := _retrieved(response) or "\n\n".join(case.context).strip()):
            raise UsageError("neither the case nor the answer has context to check it against")
        if response.refused:
            return _NO_CLAIM
        material = _material(context=context, answer=response.output)
        question = Question(
            _CLAIMS_TASK, material, _CLAIMS_SCHEMA, '{"claims": [', "claims", _supported
        )
        return (yield from self._judge.ask(question))


def _supported(ruling: dict[str, Any]) -> Score | None:
    try:
        claims = msgspec.convert(ruling.get("claims"), list[_Claim])
    except msgspec.ValidationError:
        return None
    if not claims:
        return _NO_CLAIM
    doubted = [each.claim for each in claims if not each.supported]
    supported = len(claims) - len(doubted)
    reason = f"not supported: {'; '.join(doubted)}" if doubted else None
    return Score(supported / len(claims), reason, {"claims": len(claims), "supported": supported})
