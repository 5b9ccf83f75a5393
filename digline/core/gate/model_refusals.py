"""Scores the model's refusals as 0 when they are more frequent than in the baseline."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from digline.core.records.documents import CheckRule, Grade, Verdict
from digline.core.records.verdicts import mean, status_of


def declined_places(grades: Iterable[Grade | None]) -> tuple[int, ...]:
    """Among the `grades` that have a score, the places of those whose answer declined."""
    scored = (grade for grade in grades if grade is not None and grade.score is not None)
    return tuple(place for place, grade in enumerate(scored) if grade.declined)


def declines_more(before: Verdict, after: Verdict) -> bool:
    """Whether a larger share of the planned samples declines. Then both are compared `zeroed`."""
    return after.score is not None and _share(after) > _share(before)


def _share(verdict: Verdict) -> float:
    planned = len(verdict.scores)
    return sum(place < planned for place in verdict.declined) / max(planned, 1)


def score_refusals_as_zero(rule: CheckRule, verdict: Verdict) -> Verdict:
    """`verdict` with a score of 0 for each answer that declined.

    It is never stored. So once a refusal is approved, a bad answer in its place is still a drop.
    """
    if not verdict.declined:
        return verdict
    every = verdict.scores + verdict.confirmation
    scores = tuple(0.0 if at in verdict.declined else score for at, score in enumerate(every))
    planned = scores[: len(verdict.scores)]
    return replace(
        verdict,
        status=status_of(min(planned) if rule.strict else mean(planned), rule.threshold),
        score=mean(planned),
        samples=planned if verdict.samples else (),
        confirmation=scores[len(planned) :],
    )
