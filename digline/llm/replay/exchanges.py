"""The two ways in which a client's request is answered: by a `Replay`, or by an `OutgoingCall`."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from digline.core.records.model_calls import ModelCall
from digline.llm.replay.call_replies import replayed_body, replayed_headers
from digline.llm.replay.clock import StepClock
from digline.llm.replay.live_call import LiveCall
from digline.llm.replay.requests import ModelRequest


class Replay:
    """A recorded reply, with status 200. Wait for it once, and then give its `chunks`."""

    def __init__(self, call: ModelCall, clock: StepClock) -> None:
        self.call = call
        self.content_type, self.chunks = replayed_body(call)
        self.headers = {"content-type": self.content_type, **replayed_headers(call)}
        self._clock = clock

    def wait(self) -> None:
        if self._clock.skip_if_alone(self.call):
            return
        with closing(self._clock.pauses(self.call)) as pauses:
            for seconds in pauses:
                time.sleep(seconds)

    async def wait_async(self) -> None:
        if self._clock.skip_if_alone(self.call):
            return
        with closing(self._clock.pauses(self.call)) as pauses:
            for seconds in pauses:
                import anyio  # most replies are never held

                await anyio.sleep(seconds)


@functools.cache
def _load_prices_meanwhile() -> None:
    """Load the price list while the first call waits for its model.

    Loading it when that reply arrives would stop the event loop, and so add to the time of every
    other call that is under way.
    """
    threading.Thread(target=_load_prices, name="digline-prices").start()


def _load_prices() -> None:
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()


class OutgoingCall(LiveCall):
    """A live call that is recorded the moment that it is over.

    :param keep: Stores the call, and gives it as it was stored.
    :param took: Is told how many milliseconds went into reading and storing it.
    """

    def __init__(
        self,
        request: ModelRequest,
        step_started: float | None,
        keep: Callable[[ModelCall], ModelCall] = lambda call: call,
        took: Callable[[float], None] = lambda ms: None,
    ) -> None:
        _load_prices_meanwhile()
        super().__init__(request, step_started)
        #: The body to send in place of the application's, if its step has edited that.
        self.edited: bytes | None = None
        self._keep, self._took = keep, took
        self._kept: ModelCall | None = None
        self._last_piece = time.perf_counter()
        self._longest_wait = 0.0
        self._keeping = threading.Lock()

    def received(self, chunk: bytes) -> None:
        now = time.perf_counter()
        self._longest_wait = max(self._longest_wait, now - self._last_piece)
        self._last_piece = now
        super().received(chunk)

    def closed(self) -> None:
        super().closed()
        self.finish()

    def finish(self) -> ModelCall:
        """The call as it is stored. One that is still under way is taken as it stands."""
        with self._keeping:
            if self._kept is None:
                started = time.perf_counter()
                call = self.record()
                if call.streamed:
                    call = replace(call, longest_wait_ms=round(self._longest_wait * 1000, 1))
                self._kept = call  # it counts even if it cannot be stored
                self._kept = self._keep(call)
                self._took((time.perf_counter() - started) * 1000)
            return self._kept
