"""What a promotion keeps of a case's samples, and when those that it has will do."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.formats.answer_files import essence
from digline.core.formats.shared_texts import with_each_call
from digline.core.records.documents import Sample
from digline.core.records.model_calls import ModelCall
from digline.core.records.samples.recording_ids import (
    calls_in,
    recording_id,
    request_digest,
    slot_of,
)


def shareable(sample: Sample) -> Sample:
    """`sample` without any traceback, which would hold the paths of one machine."""
    grades = tuple(replace(grade, failure=None) for grade in sample.grades)
    return with_each_call(replace(sample, failure=None, grades=grades), _as_recording)


def _as_recording(call: ModelCall) -> ModelCall:
    """A reply of format 2 gets an id for runs to name it by. Only its sample leads to it."""
    call = replace(call, replayed=None, age=0, masked=False)
    if call.recording or not (call.replayable and call.reply):
        return call
    return replace(call, recording=recording_id(slot_of(request_digest(call.identity)), call))


def is_same_version(samples: Sequence[Sample], promoted: Sequence[Sample]) -> bool:
    """Whether `samples` only repeat the `promoted` ones, of which there may be more."""
    then = {sample.index: _content(sample) for sample in promoted}
    return all(then.get(sample.index) == _content(sample) for sample in samples)


def _content(sample: Sample) -> object:
    """The score of a budget follows the clock, so of that only the status counts."""
    grades = [(g.check, g.status, g.score if g.measured is None else None) for g in sample.grades]
    return essence(sample), grades, [call.reply for call in calls_in(sample)]


def confirmations_in(samples: Sequence[Sample], planned: int) -> list[Sample]:
    """Those that have replies, each with the number of its draw as its index.

    Where a promotion keeps a case's scores, its samples are suspects in each later run. With
    their confirmations they get the same verdict in any clone, at no cost.
    """
    drawn = (each for each in samples if each.confirming and _replies([each]))
    return [replace(each, index=each.index - planned) for each in drawn]


def has_replies_of(samples: Sequence[Sample], others: Sequence[Sample]) -> bool:
    return _replies(others) <= _replies(samples)


def carry_over(
    samples: Sequence[Sample], confirmations: Sequence[Sample], old: Sequence[Sample]
) -> list[Sample]:
    """What a case's new version keeps for its replies alone, beside its `samples`.

    A run that asked the model nothing new has replaced no `old` reply. It may have drawn fewer
    samples, or a cache of the application's may have answered.
    """
    if not has_replies_of(old, samples):
        return list(confirmations)
    answered = (each for each in (*old, *samples, *confirmations) if _replies([each]))
    by_draw = {(each.confirming, each.index): each for each in answered if each.index >= 0}
    return [each for each in by_draw.values() if not any(each is own for own in samples)]


def _replies(samples: Sequence[Sample]) -> set[str]:
    return {call.reply for sample in samples for call in calls_in(sample) if call.reply}
