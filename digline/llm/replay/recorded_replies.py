"""The replies of one draw: those that it may be given again, and those that it pays for."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from digline.core.records.documents import Sample
from digline.core.records.draws import Draw
from digline.core.records.model_calls import Identity, ModelCall
from digline.core.records.samples.recording_ids import (
    calls_in,
    recording_id,
    slot_for,
)
from digline.core.records.settings.volatile import Patterns

if TYPE_CHECKING:
    from digline.llm.replay.requests import ModelRequest

_LOCK = threading.Lock()


class CaseRecordings(Protocol):
    """One case's recordings, wherever they are kept."""

    def promoted(self, draw: Draw) -> Iterable[Sample]:
        """The draw's promoted samples, the latest first."""

    def unpromoted(self, slot: str) -> Iterable[ModelCall]:
        """The other recordings for a slot, in the order in which they count."""

    def in_old_runs(self, draw: Draw) -> Iterable[Sample]:
        """The draw's samples in runs of format 2, which have no recordings of their own."""

    def add(self, call: ModelCall) -> None:
        """Store a call that has a `recording` id."""


class NotRecordedError(Exception):
    """Raised to the application in place of a reply, when a repeat asks for something new."""


class RecordedReplies:
    """Gives a draw's requests their recorded replies, and records those that went out.

    A draw that sends one request three times has three replies to it, each at its place.

    :param recordings: None when nothing is stored.
    :param replays: Whether `take` looks for a reply at all.
    :param volatile: The patterns that do not count when requests are matched.
    """

    __slots__ = ("_draw", "_going_out", "_places", "_recordings", "replays", "volatile")

    def __init__(
        self,
        draw: Draw,
        recordings: CaseRecordings | None,
        *,
        replays: bool,
        volatile: Patterns = (),
    ) -> None:
        self._draw = draw
        self._recordings = recordings
        self.replays = replays
        self.volatile = volatile
        #: The places that are in use, by the identity of their request.
        self._places: dict[Identity, set[int]] = {}
        #: The identity and the place of each request that is with the model, by its `id`.
        self._going_out: dict[int, tuple[Identity, int]] = {}

    @property
    def is_given_up(self) -> bool:
        """Whether a request was refused its reply, so that the answer will not be used."""
        return False

    def take(self, request: ModelRequest, timeout: float | None = None) -> ModelCall | None:
        """The recorded call that answers `request`. With None it goes out, and is `keep`'s.

        :param timeout: How many seconds the client waits for a reply.
        """
        identity, place = self._claim_place(request)
        if self.replays:
            for call in self._candidates(request, place):
                if _in_time(call, timeout):
                    masked = not request.is_exactly(call)
                    return replace(call, request=call.request or request.text, masked=masked)
        self._going_out[id(request)] = identity, place
        return None

    def keep(self, request: ModelRequest, call: ModelCall) -> ModelCall:
        """Record `call` as soon as it is over, however it ended. Use what this returns.

        :param request: The very object that `take` had no reply for.
        """
        claimed = self._going_out.pop(id(request), None)
        identity, place = claimed or self._claim_place(request)
        if not (call.replayable and call.reply):
            self._places[identity].discard(place)  # it is free for the client's retry
            return call
        call = replace(call, recording=recording_id(slot_for(self._draw, identity, place), call))
        if self._recordings:
            self._recordings.add(call)
        return call

    def _claim_place(self, request: ModelRequest) -> tuple[Identity, int]:
        request.volatile = self.volatile
        identity = request.identity
        with _LOCK:
            used = self._places.setdefault(identity, set())
            place = 0
            while place in used:
                place += 1
            used.add(place)
        return identity, place

    def _candidates(self, request: ModelRequest, place: int) -> Iterator[ModelCall]:
        if (recordings := self._recordings) is None:
            return
        for call in _calls_at(recordings.promoted(self._draw), request, place):
            yield replace(call, replayed="approved")
        unpromoted = recordings.unpromoted(slot_for(self._draw, request.identity, place))
        for tries, call in enumerate(filter(request.matches, unpromoted)):
            if tries or not call.empty:  # an empty reply is asked for once more, and then stands
                yield replace(call, replayed="local")
        for call in _calls_at(recordings.in_old_runs(self._draw), request, place):
            yield replace(call, replayed="local")


class RepeatedReplies(RecordedReplies):
    """Exactly the replies that a sample has just had. Nothing goes out, and nothing is stored.

    `missed` is set when a request had no reply among them: that repeat says nothing.
    """

    __slots__ = ("_sample", "missed")

    def __init__(self, sample: Sample, volatile: Patterns = ()) -> None:
        super().__init__(Draw("sample", sample.index), None, replays=True, volatile=volatile)
        self._sample = sample
        self.missed = False

    @property
    def is_given_up(self) -> bool:
        return self.missed

    def take(self, request: ModelRequest, timeout: float | None = None) -> ModelCall:
        _, place = self._claim_place(request)
        for call in _calls_at([self._sample], request, place):
            return replace(call, request=request.text, replayed=call.replayed or "local")
        self.missed = True
        raise NotRecordedError("a repeated sample made a request that it had not made before")


def _calls_at(samples: Iterable[Sample], request: ModelRequest, place: int) -> Iterator[ModelCall]:
    """Each sample's reply to `request`, at this place among its equal requests."""
    for sample in samples:
        equal = [c for c in calls_in(sample) if c.replayable and c.reply and request.matches(c)]
        yield from equal[place : place + 1]


def _in_time(call: ModelCall, timeout: float | None) -> bool:
    """In a stream the client waits anew for each piece. Format 2 has no record of those waits."""
    waited = (call.longest_wait_ms or 0.0) if call.streamed else call.duration_ms
    return timeout is None or waited <= timeout * 1000
