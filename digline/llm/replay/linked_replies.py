"""Replays calls that name an earlier reply by its id, as `previous_response_id` does.

Such a call means what the server kept of that reply, and a server forgets. So a chain of them is
replayed whole or not at all. Which it is shows only when a later call has no recording: the try at
the draw is then given up before that call goes out, and the next does without those replies.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from digline.core.records.draws import Draw
from digline.core.records.model_calls import ModelCall
from digline.core.records.settings.volatile import Patterns
from digline.llm.replay.recorded_replies import CaseRecordings, RecordedReplies

if TYPE_CHECKING:
    from digline.llm.replay.requests import ModelRequest

#: So many recorded chains are tried for one draw, before it is drawn anew.
MOST_CHAINS = 8


class StaleReplyError(BaseException):
    """Ends a try at a draw. It is no `Exception`, so that no client retries it."""


@dataclass
class DeadEnds:
    """The recorded replies that led one draw to a call which could not be replayed.

    :param replies: The hash of each.
    :param requests: Those that no recording may answer any more.
    """

    tries: int = 0
    replies: set[int] = field(default_factory=set)
    requests: set[object] = field(default_factory=set)


class LinkedReplies(RecordedReplies):
    """One try at a draw. Once it `is_stale`, it is worth nothing, and no call of it goes out."""

    __slots__ = ("_dead_ends", "_had", "_named", "is_stale")

    def __init__(
        self,
        draw: Draw,
        recordings: CaseRecordings | None,
        dead_ends: DeadEnds,
        *,
        replays: bool,
        volatile: Patterns = (),
    ) -> None:
        super().__init__(draw, recordings, replays=replays, volatile=volatile)
        self._dead_ends = dead_ends
        #: The calls that have had their reply, each with its request's identity.
        self._had: list[tuple[object, ModelCall]] = []
        #: The ids that its requests have named.
        self._named: set[str] = set()
        self.is_stale = False

    @property
    def is_given_up(self) -> bool:
        return self.is_stale

    def anew(self) -> LinkedReplies:
        """The next try at the same draw."""
        return LinkedReplies(
            self._draw,
            self._recordings,
            self._dead_ends,
            replays=self.replays,
            volatile=self.volatile,
        )

    def take(self, request: ModelRequest, timeout: float | None = None) -> ModelCall | None:
        if self.is_stale:
            raise StaleReplyError
        self._named.update(request.handles)
        if call := super().take(request, timeout):
            self._had.append((request.identity, call))
        elif any(map(self._was_replayed, request.handles)):
            self._give_up(for_good=request.api.depends_on_server(request.fields))
        return call

    def keep(self, request: ModelRequest, call: ModelCall) -> ModelCall:
        if not all(map(self._sources, request.handles)):  # it goes on from outside the draw
            call = replace(call, replayable=False)
        call = super().keep(request, call)
        self._had.append((request.identity, call))
        return call

    def _sources(self, id: str) -> list[tuple[object, ModelCall]]:
        """The calls whose reply holds `id`."""
        return [each for each in list(self._had) if f'"{id}"' in (each[1].reply or "")]

    def _was_replayed(self, id: str) -> bool:
        return any(call.replayed for _, call in self._sources(id))

    def _give_up(self, *, for_good: bool) -> None:
        """:param for_good: The call can never be replayed, so no other chain leads through it."""
        ends = self._dead_ends
        ends.tries += 1
        for identity, call in (each for id in list(self._named) for each in self._sources(id)):
            if call.replayed:
                ends.replies.add(hash(call.reply))
                if for_good or ends.tries >= MOST_CHAINS:
                    ends.requests.add(identity)
        self.is_stale = True
        raise StaleReplyError

    def _candidates(self, request: ModelRequest, place: int) -> Iterator[ModelCall]:
        ends = self._dead_ends
        if request.identity not in ends.requests:
            for call in super()._candidates(request, place):
                if not (ends.replies and hash(call.reply) in ends.replies):
                    yield call
