"""What is stored of a run that has `record_responses` off."""

from __future__ import annotations

from msgspec.structs import replace

from digline.core.basics.refusal import Failure
from digline.core.formats.codec import AnyRecord
from digline.core.formats.shared_texts import with_each_call
from digline.core.records.documents import CaseResult, Header, Sample
from digline.core.records.model_calls import without_text


def without_payload(record: AnyRecord) -> AnyRecord:
    """The record without the input, the answer, or any text that could quote them."""
    if isinstance(record, Header):
        return replace(record, stopped=_bare(record.stopped))
    if isinstance(record, CaseResult):
        verdicts = tuple(replace(v, failure=_bare(v.failure)) for v in record.verdicts)
        change = record.call_change and replace(record.call_change, differences=(), left_out=0)
        failure = _bare(record.failure)
        return replace(record, verdicts=verdicts, reason=None, failure=failure, call_change=change)
    if not isinstance(record, Sample):
        return record
    record = replace(
        with_each_call(record, lambda call: replace(without_text(call), recording=None)),
        broken_off=None,
    )
    response = record.response and replace(
        record.response,
        output=None,
        input=None,
        tool_calls=None,
        context=None,
        metadata={},
        turns=(),
    )
    grades = tuple(
        replace(grade, reason=None, metadata=None, failure=_bare(grade.failure))
        for grade in record.grades
    )
    return replace(
        record, response=response, grades=grades, given=None, failure=_bare(record.failure)
    )


def _bare(failure: Failure | None) -> Failure | None:
    return failure and replace(failure, message=failure.public, traceback=None)
