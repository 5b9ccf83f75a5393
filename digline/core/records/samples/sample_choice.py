"""Which of a case's samples a person is shown, and which reasons."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from digline.core.records.documents import Grade, Sample


def sample_to_show(samples: Sequence[Sample], red_checks: Collection[str]) -> Sample | None:
    """The planned answer that is lowest by the checks that are red, and then by all."""

    def rank(sample: Sample) -> tuple[bool, float, float]:
        red = [grade for grade in sample.grades if grade.check in red_checks]
        return sample.response is None, _total(red), _total(sample.grades)

    return min((sample for sample in samples if not sample.confirming), key=rank, default=None)


def approved_to_show(samples: Sequence[Sample]) -> Sample | None:
    """The highest planned answer, for the side that the case is compared with."""
    planned = (sample for sample in samples if not sample.confirming)
    return max(planned, key=lambda s: (s.response is not None, _total(s.grades)), default=None)


def reason_for(check: str, samples: Sequence[Sample], shown: Sample) -> Grade | None:
    """The grade of the `shown` answer. Where that passes, the lowest, which names its sample."""
    graded = [(s, grade) for s in (shown, *samples) for grade in s.grades if grade.check == check]
    if not graded:
        return None
    sample, grade = graded[0]
    if grade.status == "pass":
        sample, grade = min(graded, key=lambda pair: _total([pair[1]]))
    if sample.index == shown.index or not grade.reason:
        return grade
    return replace(grade, reason=f"in sample {sample.index + 1}: {grade.reason}")


def _total(grades: Sequence[Grade]) -> float:
    return sum(-1 if grade.score is None else grade.score for grade in grades)
