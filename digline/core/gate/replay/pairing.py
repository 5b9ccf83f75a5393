"""Tells a verdict that is paired with the baseline's from one that is a new draw.

A verdict stores a digest of the replies behind each of its scores. It is paired when those are the
first replies of the approved verdict: its samples are then the baseline's own, scored again. Its
scores never decide that, since picking verdicts by their scores would bias the noise tests.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.records.documents import Grade, Sample, Verdict
from digline.core.records.keys import keyed_digest
from digline.core.records.model_calls import ModelCall, in_doubt
from digline.core.records.verdicts import mean, status_of

#: Hex digits a sample. Each is only ever compared with one other, and a baseline's lines are short.
_WIDTH = 6


def grade_of(sample: Sample, check: str) -> Grade | None:
    """What `check` gave to `sample`, if that is a score."""
    return next((g for g in sample.grades if g.check == check and g.score is not None), None)


def calls_behind(sample: Sample, grade: Grade) -> list[ModelCall]:
    """The calls whose replies `grade` rests on. One that the provider lost gave none.

    There are none to go by when a call may have been missed.
    """
    user = sample.user.model_calls if sample.user else ()
    calls = (*sample.model_calls, *user, *grade.model_calls)
    return [] if in_doubt(calls) else [call for call in calls if call.billed]


def sample_digest(sample: Sample, grade: Grade, *, asks_judge: bool) -> str | None:
    """The digest of the replies behind one score. None when a call may have been missed.

    A reply's time is part of it, so that a new reply with the same words is still a new draw.
    """
    calls = calls_behind(sample, grade)
    unseen = not sample.model_calls or (asks_judge and not grade.model_calls)
    if unseen or not calls:
        return None
    replies = sorted(f"{call.made_at} {call.duration_ms} {call.reply}" for call in calls)
    digest = hashlib.sha256("\0".join(replies).encode(errors="replace")).hexdigest()
    return keyed_digest(digest)[:_WIDTH]


def replies_digest(planned: Sequence[Sample], check: str, *, asks_judge: bool) -> str | None:
    """A verdict's `replies`: the digests of the samples that `check` scored, in their order."""
    scored = ((sample, grade_of(sample, check)) for sample in planned)
    digests = [
        sample_digest(s, grade, asks_judge=asks_judge) for s, grade in scored if grade is not None
    ]
    known = [digest for digest in digests if digest]
    return "".join(known) if known and len(known) == len(digests) else None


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
