"""The caps on what a run may spend."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from digline.core.basics.money import dollars
from digline.core.basics.refusal import Failure
from digline.core.basics.words import counted
from digline.core.records.documents import Sample
from digline.core.records.model_calls import ModelCall

UNPRICED = "--digline-max-usd cannot cap calls whose price is unknown"

_RESUME = ": run again with resume to go on"
_RESUME_WITH_MORE = ": to go on, use --digline-resume, with a new --digline-max-usd"


def without_resuming(stop: Failure) -> Failure:
    """`stop` for a run that is worse already. Going on past a cap cannot turn it green."""
    cap = stop.sentence.removesuffix(_RESUME).removesuffix(_RESUME_WITH_MORE)
    if cap == stop.sentence:
        return stop
    return replace(stop, sentence=f"{cap}, and it is worse already: mend that first")


class Budget:
    """The caps of one process.

    Shared by all suites of a process. Calls that are under way at the cap still finish.
    """

    def __init__(self, max_usd: float | None = None, max_calls: int | None = None) -> None:
        self.max_usd = max_usd
        self.max_calls = max_calls
        self.has_caps = max_usd is not None or max_calls is not None
        self._usd = 0.0
        self._calls = self._reserved = 0
        self._lock = threading.Lock()

    def reserve(self, calls: int) -> None:
        """Set aside a suite's planned calls, so that no confirmation takes their place."""
        self._reserved += calls

    def out_of_money(self) -> Failure | None:
        if self.max_usd is None or round(self._usd, 9) < self.max_usd:
            return None
        spent = f"{dollars(self._usd)} was spent against a cap of {dollars(self.max_usd)}"
        return Failure(spent + _RESUME_WITH_MORE)

    def admit(self, calls: int, *, planned: bool) -> Failure | None:
        """Count `calls` that are about to be made, or say why they may not be."""
        if self.max_calls is None:
            return None
        with self._lock:
            reserved = max(self._reserved - calls, 0) if planned else self._reserved
            if self._calls + calls + reserved > self.max_calls:
                cap = counted(self.max_calls, "call")
                return Failure(f"the run reached its cap of {cap}{_RESUME}")
            self._calls += calls
            self._reserved = reserved
            return None

    def give_back(
        self, sample: Sample, to_target: int, to_judges: Iterable[tuple[str, int]]
    ) -> None:
        """Uncount what `sample` was admitted with, as far as that was replayed and so was free.

        :param to_judges: Each check's name, and the calls that it was admitted with.
        """
        if self.max_calls is None:
            return
        judged = {grade.check: grade.model_calls for grade in sample.grades}
        made = [*sample.model_calls, *(sample.user.model_calls if sample.user else ())]
        if sample.stale:  # it reached no judge, and may have been given up before any call
            free = sum(calls for _, calls in to_judges)
            free += to_target if all(call.replayed for call in made) else 0
        else:
            free = sum(calls for check, calls in to_judges if _all_replayed(judged.get(check, ())))
            free += to_target if _all_replayed(made) else 0
        with self._lock:
            self._calls -= free

    def correct(self, calls: int) -> None:
        """Count so many calls more than were admitted, or fewer."""
        with self._lock:
            self._calls += calls

    def spend(self, usd: float | None, way: str | None = None) -> Failure | None:
        """Count what a call cost, or say that no cap can hold, and the `way` to mend that."""
        if usd is None:
            way = way or "return digline.Response(cost_usd=...), or set the target's pricing"
            return None if self.max_usd is None else Failure(f"{UNPRICED}: {way}")
        with self._lock:
            self._usd += usd
        return None


def _all_replayed(calls: Sequence[ModelCall]) -> bool:
    return bool(calls) and all(call.replayed for call in calls)
