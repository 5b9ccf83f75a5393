"""What a disclosure shows of one case, which is the list in the manual's page on privacy.

Every value here is built field by field, so a field that is added later stays home until somebody
lists it. Nothing that was sent to a model is listed: it holds prompts, rubrics and others' data.
"""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from digline.core.basics.refusal import Failure
from digline.core.records.documents import CaseInput, CaseResult, Grade, Sample
from digline.core.records.response import Response

_INSTRUCTIONS = ("system", "developer")


def disclose_case(case: CaseResult) -> CaseResult:
    """A verdict has names and numbers alone, but for its failure."""
    return CaseResult(
        case.id,
        case.digest,
        case.state,
        canary=case.canary,
        band=case.band,
        checks=case.checks,
        verdicts=tuple(replace(each, failure=_failure(each.failure)) for each in case.verdicts),
        failure=_failure(case.failure),
    )


def disclose_sample(sample: Sample) -> Sample:
    return Sample(
        sample.case,
        sample.index,
        response=sample.response and _response(sample.response),
        broken_off=sample.broken_off and _response(sample.broken_off),
        grades=tuple(map(_grade, sample.grades)),
        failure=_failure(sample.failure),
        given=sample.given and _input(sample.given),
        confirming=sample.confirming,
    )


def _input(given: CaseInput) -> CaseInput:
    return CaseInput(
        vars=given.vars,
        expected=given.expected,
        context=given.context,
        metadata=given.metadata,
        turns=given.turns,
        goal=given.goal,
        history=tuple(_without_instructions(given.history)),
    )


def _response(response: Response) -> Response:
    return Response(
        _without_instructions(response.output),
        tool_calls=response.tool_calls,
        metadata=_without_instructions(response.metadata),
        context=response.context,
        turns=tuple(map(_response, response.turns)),
    )


def _without_instructions(value: Any) -> Any:
    """A transcript, wherever in an answer it is, may have the system prompt in it."""
    if isinstance(value, dict):
        return {key: _without_instructions(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_instructions(item) for item in value if not _is_instruction(item)]
    return value


def _is_instruction(item: object) -> bool:
    return isinstance(item, dict) and "content" in item and item.get("role") in _INSTRUCTIONS


def _grade(grade: Grade) -> Grade:
    """The reason of a grade that erred is an exception's text."""
    reason = None if grade.status == "error" else grade.reason
    return Grade(grade.check, grade.status, grade.score, reason)


def _failure(failure: Failure | None) -> Failure | None:
    """digline's own words and the exception's class. Its message may quote a request."""
    return failure and Failure(
        failure.sentence, failure.kind, public=failure.public, message=failure.public
    )
