"""Sets a replayed case's samples beside the ones that were last promoted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from digline.core.gate.case import Change
from digline.core.gate.outcomes import WORSE
from digline.core.gate.replay.pairing import calls_behind, grade_of, sample_digest, score_digests
from digline.core.records.documents import Grade, RepeatedFall, Sample, Verdict
from digline.core.records.verdicts import status_of

#: Code that passes at random fails a few times in a row all too often.
REPEATS = 20
_MOST_REPEATS = 200


class Fall(NamedTuple):
    """A check that gives lower scores to replies that were promoted.

    :param scores: What each of the samples that fell scores now, by index.
    :param repeats: How often each must score that again for the fall to be the code's.
    :param proof: What the verdict then stores.
    """

    check: str
    scores: dict[int, float]
    repeats: int
    proof: RepeatedFall


def fall_on_same_replies(
    change: Change, planned: Sequence[Sample], promoted: Mapping[int, Sample]
) -> Fall | None:
    """The fall that repeats should test, in a verdict that is not known to be worse already."""
    before, after, tolerance = change.before, change.after, change.rule.tolerance
    if not (before and before.samples and after.replies) or change.as_before:
        return None
    if change.outcome in WORSE:
        return None
    now, then = _scores_now_and_then(change.stored or change, planned, promoted)
    if not then or round(sum(then[n] - now[n] for n in then) / len(then), 6) <= tolerance:
        return None
    fallen = {n: now[n] for n in then if round(then[n] - now[n], 6) > tolerance}
    # The rarer a higher score was in the baseline, the longer chance could keep it away.
    higher = sum(score > min(fallen.values()) for score in before.scores)
    repeats = min(REPEATS * len(before.scores) // max(higher, 1), _MOST_REPEATS)
    proof = RepeatedFall(before.scores, tuple(then.get(n, score) for n, score in now.items()))
    return Fall(after.check, fallen, repeats, proof)


def _scores_now_and_then(
    change: Change, planned: Sequence[Sample], promoted: Mapping[int, Sample]
) -> tuple[dict[int, float], dict[int, float]]:
    """Each sample's score by index, and the approved scores of those that have the same replies.

    The promoted sample has the later word. The entry speaks where that is not at hand.
    """
    before, after = change.before, change.after
    assert before
    indexes = [sample.index for sample in planned if grade_of(sample, after.check) is not None]
    in_entry = dict(zip(enumerate(score_digests(before)), before.scores, strict=False))
    then = {}
    for place, (index, digest) in enumerate(zip(indexes, score_digests(after), strict=True)):
        twin = promoted.get(index)
        grade = grade_of(twin, before.check) if twin else None
        if twin and grade is not None and sample_digest(twin, grade) == digest:
            then[index] = grade.score or 0.0
        elif (place, digest) in in_entry:
            then[index] = in_entry[place, digest]
    return dict(zip(indexes, after.scores, strict=True)), then


def pair_without_digest(
    change: Change, planned: Sequence[Sample], promoted: Mapping[int, Sample], *, format2: bool
) -> Verdict:
    """The verdict of `change`, marked as `replayed` if it pairs with an entry that has no digest.

    Entries from before format 3 have none. The promoted samples stand in for it, while they are
    still the ones that gave the entry's scores.

    :param format2: The baseline has not been promoted since. Its deep entries may have been given
        new answers, and stand for them as long as those score as they did.
    """
    before, after = (change.stored or change).before, (change.stored or change).after
    if before is None or before.replies or not (after.replies or format2) or not after.scores:
        return after
    now = [(sample, grade_of(sample, after.check)) for sample in planned]
    if not all(grade is None or _replays_promoted(sample, grade) for sample, grade in now):
        return after
    grades = (grade_of(promoted[index], before.check) for index in sorted(promoted))
    scores = tuple(grade.score for grade in grades if grade is not None)
    if scores == before.scores:
        return replace(after, replayed=True)
    rule = change.rule
    same_rule = not rule.strict and before.status == status_of(before.score or 0.0, rule.threshold)
    if format2 and same_rule and scores[: len(after.scores)] == after.scores:
        return replace(before, check=after.check, metrics=after.metrics, replayed=True)
    return after


def fails_anew(change: Change, planned: Sequence[Sample], promoted: Mapping[int, Sample]) -> bool:
    """Whether a quick run's one sample was a low one before too, and its answer has changed.

    It cannot vouch for the approved samples that scored higher, so those are replayed too.
    """
    before, after, first = change.before, change.after, planned[0]
    if before is None or len(planned) > 1 or not (before.samples and change.as_before):
        return False
    is_low = (after.score or 0.0) < (before.score or 0.0)
    return is_low and first.index in promoted and _answer(first) != _answer(promoted[first.index])


def _answer(sample: Sample) -> object:
    return sample.response and (sample.response.output, *(sample.response.tool_calls or ()))


def _replays_promoted(sample: Sample, grade: Grade) -> bool:
    return {call.replayed for call in calls_behind(sample, grade)} == {"approved"}
