"""Watches the model calls of a case's samples, and gives them the replies that may be replayed."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from digline.core.gate.case import CaseComparison
from digline.core.gate.replayed import SamplePair, fell_on_the_same_replies, pair_samples
from digline.core.records.case import Case
from digline.core.records.documents import Grade, Sample
from digline.core.records.model_calls import CallChange, ModelCall, bill_of
from digline.core.records.response import Response
from digline.core.records.sample_choice import sample_to_show
from digline.llm.replay.changes import call_change
from digline.llm.replay.observed_usage import add_list_price, add_observed_usage, with_recorded_time
from digline.llm.replay.recorded_replies import RecordedReplies
from digline.llm.replay.step import Step

#: A replayed answer that took within this much of its recorded time took that time.
_JITTER_MS, _JITTER_SHARE = 25.0, 0.05


class Recordings(Protocol):
    """Where a suite's earlier samples are, and whether its run `replays` them."""

    @property
    def replays(self) -> bool: ...
    def approved_samples(self, case_id: str) -> Sequence[Sample]: ...
    def recent_samples(self, case_id: str) -> Sequence[Sample]: ...


class StepResult(NamedTuple):
    """What a step returned, or `Raised`, with its model calls and the time that it took.

    :param uncertain: The step may have made more calls, from a thread of the application's own.
    """

    value: Any
    took_ms: float
    calls: tuple[ModelCall, ...] = ()
    uncertain: bool = False

    def completed(self, answer: Response) -> Response:
        """`answer` with what the calls tell of it. Part of a cost would pass for the whole."""
        if self.calls:
            answer = answer if self.uncertain else add_observed_usage(answer, self.calls)
            answer = with_recorded_time(answer, self.calls, self.took_ms)
        return add_list_price(answer)

    def charged(self, grade: Grade) -> Grade:
        """`grade` with its judge's calls, and what they cost if the check did not say."""
        if not self.calls:
            return grade
        if grade.cost_usd is None and any(call.billed for call in self.calls):
            bill = bill_of(self.calls)
            grade = replace(grade, cost_usd=bill.cost_usd, usage=grade.usage or bill.usage)
        return replace(grade, model_calls=self.calls)


class SampleWatcher:
    """Watches the steps of one sample: each call of its target, and each check.

    :param approved: The sample of the same number among the approved answers.
    """

    def __init__(
        self,
        *,
        sees: bool = True,
        replies: RecordedReplies | None = None,
        approved: Sample | None = None,
    ) -> None:
        self._sees = sees
        self._replies = replies
        self._approved = approved

    def step(self, function: Callable[[], Any]) -> Generator[Callable[[], Any], Any, StepResult]:
        """Have `function` called: write `seen = yield from watcher.step(function)`."""
        started = time.perf_counter()
        if not self._sees:
            return StepResult((yield function), round((time.perf_counter() - started) * 1000, 3))
        step = Step(function, self._replies)
        try:
            value = yield step
            took_ms = (time.perf_counter() - started) * 1000 - step.overhead_ms
        finally:
            calls = step.finish()
        return StepResult(value, round(max(took_ms, 0.0), 3), calls, step.uncertain)

    def steadied(self, answer: Response, calls: Sequence[ModelCall]) -> Response:
        """`answer` with its approved latency, if it replayed whole and took about as long.

        The application's own share of the time is measured anew, so that a slower one shows.
        Its jitter must not tip an answer that is close to a cap.
        """
        then = self._approved.response if self._approved else None
        if then is None or then.latency_ms is None or answer.latency_ms is None:
            return answer
        slack = max(_JITTER_MS, _JITTER_SHARE * then.latency_ms)
        whole = {call.replayed for call in calls} == {"approved"}
        if whole and abs(answer.latency_ms - then.latency_ms) <= slack:
            return replace(answer, latency_ms=then.latency_ms)
        return answer


_SEEING, _NOT_SEEING = SampleWatcher(), SampleWatcher(sees=False)


class CaseWatcher:
    """Reads one case's earlier samples, at most once, for all of its new ones."""

    def __init__(self, case: Case, recordings: Recordings | None, *, sees: bool) -> None:
        self._case = case
        self._recordings = recordings
        self._sees = sees
        # A canary watches the model, and a calibration the judge, so each has to ask it.
        watches = case.canary or case.calibration is not None
        self.replays = sees and recordings is not None and recordings.replays and not watches
        self._lock = threading.Lock()
        self._approved: dict[int, Sample] | None = None
        self._recent: Sequence[Sample] | None = None

    def sample(self, number: int, *, confirming: bool) -> SampleWatcher:
        if confirming or not self.replays:
            return _SEEING if self._sees else _NOT_SEEING
        approved = self._approved_samples().get(number)
        replies = RecordedReplies(approved, partial(self._recent_samples, number))
        return SampleWatcher(replies=replies, approved=approved)

    def twins(self, drawn: Collection[Sample]) -> list[SamplePair]:
        planned = [each for each in drawn if not each.confirming]
        return pair_samples(planned, self._approved_samples())

    def change(self, case: CaseComparison, drawn: Collection[Sample]) -> CallChange | None:
        """Where a case that is red, dipped or could not be replayed parts from what is approved."""
        if self.replays and not case.red and fell_on_the_same_replies(case, self.twins(drawn)):
            return CallChange("same_replies")
        if not (case.red or self.replays) or not any(sample.model_calls for sample in drawn):
            return None
        planned = sorted((each for each in drawn if not each.confirming), key=attrgetter("index"))
        if case.red:
            now = sample_to_show(planned, case.red_checks)
        else:
            live = (each for each in planned if not all(c.replayed for c in each.model_calls))
            now = next(live, None)
        if now is None or not (approved := self._approved_samples()):
            return None
        then = approved.get(now.index) or approved[min(approved)]
        change = call_change(then.model_calls, now.model_calls)
        return change if change and (case.red or change.differences) else None

    def forget(self) -> None:
        self._approved = self._recent = None

    def _approved_samples(self) -> Mapping[int, Sample]:
        with self._lock:
            if self._approved is None:
                found = self._recordings.approved_samples(self._case.id) if self._recordings else ()
                self._approved = {each.index: each for each in found if not each.confirming}
            return self._approved

    def _recent_samples(self, number: int) -> list[Sample]:
        with self._lock:
            if self._recent is None:
                recordings = self._recordings
                self._recent = recordings.recent_samples(self._case.id) if recordings else ()
            return [sample for sample in self._recent if sample.index == number]
