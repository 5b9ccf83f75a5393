"""A sample is stored in parts, as they are paid for: its answer, and then its judges' grades."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from digline.core.records.documents import Grade, Sample


def later_part(sample: Sample, grades: Iterable[Grade]) -> Sample:
    """More grades for a sample that is stored already."""
    return Sample(
        sample.case, sample.index, grades=tuple(grades), confirming=sample.confirming, called=False
    )


def join_parts(earlier: Sample | None, part: Sample) -> Sample:
    """The sample so far. A part with an answer, or with the failure to get one, begins anew."""
    if earlier is None or part.response or part.failure:
        return part
    grades = {grade.check: grade for grade in (*earlier.grades, *part.grades)}
    return replace(earlier, grades=tuple(grades.values()))


def has_answer(sample: Sample | None) -> bool:
    """Whether checks can be run on it. A run may have kept a response without its output."""
    return bool(sample and sample.response and sample.response.output is not None)


def scored_checks(sample: Sample | None) -> set[str]:
    return {grade.check for grade in sample.grades if grade.score is not None} if sample else set()
