"""The recorded replies that one sample of one case may be given again."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from digline.core.records.documents import Sample
from digline.core.records.model_calls import ModelCall

Identity = tuple[str, str, str | None]


class RecordedReplies:
    """Looks in the sample's `approved` twin, and then in its twins in recent `local` runs.

    A sample that sends one request three times gets the three replies that its twin got.

    :param local: Gives those twins, the newest first. It is called only when they are needed.
    """

    def __init__(self, approved: Sample | None, local: Callable[[], Iterable[Sample]]) -> None:
        self._approved = approved
        self._local = local
        self._asked: Counter[Identity] = Counter()
        self._lock = threading.Lock()

    def take(self, identity: Identity, timeout: float | None = None) -> ModelCall | None:
        """`timeout` is how many seconds the client waits for a reply."""
        with self._lock:
            place = self._asked[identity]
            self._asked[identity] += 1
        if self._approved and (call := _reply(self._approved, identity, place, timeout)):
            return replace(call, replayed="approved")
        for sample in self._local():
            if call := _reply(sample, identity, place, timeout):
                return replace(call, replayed="local")
        return None


def _reply(
    sample: Sample, identity: Identity, place: int, timeout: float | None
) -> ModelCall | None:
    equal = [call for call in _replayable(sample) if call.identity == identity]
    return equal[place] if place < len(equal) and _in_time(equal[place], timeout) else None


def _in_time(call: ModelCall, timeout: float | None) -> bool:
    """In a stream the client waits anew for each piece, and those times are not recorded."""
    return timeout is None or call.streamed or call.duration_ms <= timeout * 1000


def _replayable(sample: Sample) -> Iterator[ModelCall]:
    """A target or a check that failed may have failed on a reply, and would for ever."""
    if sample.confirming or sample.failure:
        return
    judged = (grade.model_calls for grade in sample.grades if not grade.failure)
    for calls in (sample.model_calls, sample.user.model_calls if sample.user else (), *judged):
        yield from (call for call in calls if call.replayable and call.reply)
