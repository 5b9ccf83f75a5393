"""A person's word that an answer is right or wrong for a check."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from digline.core.records.documents import (
    CaseInput,
    CaseResult,
    CheckRule,
    Document,
    Grade,
    Header,
    Sample,
)
from digline.core.records.response import Response


class GradedAnswer(Document, frozen=True):
    """A stored answer, with its input and the `grade` that one check gave it in one `run`."""

    case: str
    given: CaseInput
    response: Response
    rule: CheckRule
    grade: Grade
    run: str
    sample: int

    @property
    def id(self) -> str:
        return answer_id(self.rule.name, self.case, self.given, self.response)


class Mark(Document, frozen=True):
    """Holds its own copy of the `answer`, so that it outlives the run."""

    format: int
    right: bool
    at: str
    answer: GradedAnswer


def answer_id(check: str, case_id: str, given: CaseInput, response: Response) -> str:
    """The same for the same words and calls, to the same question, under a check's name."""
    calls = [(call.tool, call.arguments) for call in response.tool_calls or ()]
    parts = [check, case_id, given.vars, response.output, calls, *given.history]
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:32]


def graded_answers(
    header: Header, case: CaseResult, samples: Sequence[Sample], check: str
) -> Iterator[GradedAnswer]:
    """The answers of one case of a run that can be marked for `check`."""
    rule = next((each for each in header.rules.checks + case.checks if each.name == check), None)
    given = next((sample.given for sample in samples if sample.given), None)
    if rule is None or given is None:
        return
    for sample in samples:
        grade = next((each for each in sample.grades if each.check == check), None)
        if grade is not None and sample.response and sample.response.output is not None:
            yield GradedAnswer(
                case.id,
                given,
                sample.response,
                rule,
                without_details(grade),
                header.key,
                sample.index,
            )


def without_details(grade: Grade) -> Grade:
    """The part of a grade that is kept for a marked answer."""
    failure = grade.failure and replace(grade.failure, traceback=None, locations=())
    return Grade(
        grade.check,
        grade.status,
        grade.score,
        grade.reason,
        cost_usd=grade.cost_usd,
        failure=failure,
    )
