"""Tells a verdict that is paired with the baseline's from one that is a new draw.

A verdict stores a digest of the replies behind each of its scores. It is paired when those are the
first replies of the approved verdict: its samples are then the baseline's own, scored again. Its
scores never decide that, since picking verdicts by their scores would bias the noise tests.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from digline.core.records.documents import Grade, Sample, Verdict
from digline.core.records.keys import keyed_digest
from digline.core.records.model_calls import ModelCall, in_doubt
from digline.core.records.verdicts import mean, status_of

#: Hex digits a sample. Each is only ever compared with one other, and a baseline's lines are short.
_WIDTH = 6
_UNKNOWN = ""


def grade_of(sample: Sample, check: str) -> Grade | None:
    """What `check` gave to `sample`, if that is a score."""
    for grade in sample.grades:
        if grade.check == check and grade.score is not None:
            return grade
    return None


def calls_behind(sample: Sample, grade: Grade | None) -> list[ModelCall]:
    """The calls whose replies `grade` rests on, or the answer alone. A lost call gave none.

    There are none to go by when a call may have been missed.
    """
    user = sample.user.model_calls if sample.user else ()
    calls = (*sample.model_calls, *user, *(grade.model_calls if grade else ()))
    return [] if in_doubt(calls) else [call for call in calls if call.billed]


def sample_digest(sample: Sample, grade: Grade | None = None) -> str | None:
    """The digest of the replies behind a score, or an answer. None when a call may be missing.

    A reply's time is part of it, so that a new reply with the same words is still a new draw.
    """
    if not (sample.model_calls and (calls := calls_behind(sample, grade))):
        return None
    replies = sorted([f"{call.made_at} {call.duration_ms} {call.reply}" for call in calls])
    digest = hashlib.sha256("\0".join(replies).encode(errors="replace")).hexdigest()
    return keyed_digest(digest)[:_WIDTH]


def replies_digests(
    planned: Sequence[Sample], asks_judge: Mapping[str, bool]
) -> dict[str, str | None]:
    """The `replies` of each check's verdict: the digests of the samples that it scored, in order.

    :param asks_judge: Whether it does, for the name of each check.
    """
    digests: dict[str, list[str]] = {check: [] for check in asks_judge}
    for sample in planned:
        of_answer = sample_digest(sample)
        for check, found in digests.items():
            if (grade := grade_of(sample, check)) is None:
                continue
            if grade.model_calls:
                found.append(sample_digest(sample, grade) or _UNKNOWN)
            else:
                found.append(_UNKNOWN if asks_judge[check] else of_answer or _UNKNOWN)
    return {
        check: "".join(found) if found and _UNKNOWN not in found else None
        for check, found in digests.items()
    }


def score_digests(verdict: Verdict) -> list[str]:
    """The digest behind each of a verdict's scores."""
    joined = verdict.replies or ""
    return [joined[start : start + _WIDTH] for start in range(0, len(joined), _WIDTH)]


def is_paired(before: Verdict, after: Verdict) -> bool:
    """Whether `after` scores the replies from which the first scores of `before` came."""
    if before.replies and after.replies:
        return before.replies.startswith(after.replies)
    return after.replayed and not before.replies and len(after.scores) <= len(before.scores)


def first_samples(verdict: Verdict, count: int, threshold: float) -> Verdict:
    """The verdict that the first `count` samples of a deeper one make."""
    return with_scores(verdict, verdict.scores[:count], threshold)


def with_scores(verdict: Verdict, scores: tuple[float, ...], threshold: float) -> Verdict:
    score = mean(scores)
    return replace(verdict, status=status_of(score, threshold), score=score, samples=scores)


def scores_alike(before: Verdict, after: Verdict) -> bool:
    """Whether each sample of a paired verdict scores exactly as it did."""
    count = len(after.scores)
    declined = [[place for place in each.declined if place < count] for each in (before, after)]
    return before.scores[:count] == after.scores and declined[0] == declined[1]
