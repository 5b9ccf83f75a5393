"""Watches the model calls of a case's samples, and gives them the replies that may be replayed."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from digline.core.gate.case import CaseComparison
from digline.core.records.case import Case
from digline.core.records.documents import Grade, Sample
from digline.core.records.draws import Draw
from digline.core.records.model_calls import CallChange, ModelCall, bill_of, in_doubt
from digline.core.records.response import Response
from digline.core.records.samples.sample_choice import sample_to_show
from digline.core.records.settings.volatile import Patterns
from digline.engine.held_requests import HeldRequests
from digline.llm.prices.unknown_costs import may_list_price
from digline.llm.replay.linked_replies import DeadEnds, LinkedReplies
from digline.llm.replay.recorded_replies import CaseRecordings, RecordedReplies, RepeatedReplies
from digline.llm.replay.step import Step

#: A replayed answer that took within this much of its recorded time took that time.
_JITTER_MS, _JITTER_SHARE = 25.0, 0.05


class OpenRecordings(CaseRecordings, Protocol):
    """One case's recordings, while the case is being called."""

    def approved(self) -> Sequence[Sample]:
        """The samples that were last promoted, with their replies."""

    def with_requests(self, index: int) -> Sample | None:
        """One of those, with its requests too."""

    def close(self) -> None:
        """The case is done."""


class Recordings(Protocol):
    """A suite's recordings, and whether its run `replays` them."""

    @property
    def replays(self) -> bool: ...
    def of_case(self, case_id: str) -> OpenRecordings: ...


class StepResult(NamedTuple):
    """What a step returned, or `Raised`, with its model calls and the time that it took.

    :param skipped_ms: How much longer it would have taken had nothing been replayed.
    """

    value: Any
    took_ms: float
    calls: tuple[ModelCall, ...] = ()
    skipped_ms: float = 0.0

    def completed(self, answer: Response) -> Response:
        """`answer` with what the calls tell of it. Part of a cost would pass for the whole."""
        is_listed = may_list_price(answer, self.calls)
        if self.calls:
            from digline.llm.replay.observed_usage import add_observed_usage, with_recorded_time

            answer = answer if in_doubt(self.calls) else add_observed_usage(answer, self.calls)
            answer = with_recorded_time(answer, self.skipped_ms, self.took_ms)
        if not is_listed or answer.usage is None or answer.cost_usd is not None:
            return answer
        from digline.llm.prices.call_cost import add_list_price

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

    @property
    def missed(self) -> bool:
        """Whether this repeat asked for a reply that its sample never had, and so says nothing."""
        return isinstance(self._replies, RepeatedReplies) and self._replies.missed

    @property
    def is_stale(self) -> bool:
        """Whether this try was given up, since a call that has to go out names a replayed reply."""
        return isinstance(self._replies, LinkedReplies) and self._replies.is_stale

    def anew(self) -> SampleWatcher:
        """A watcher for the next try, after one that `is_stale`."""
        assert isinstance(self._replies, LinkedReplies)
        twin = copy.copy(self)
        twin._replies = self._replies.anew()
        return twin

    def step(self, function: Callable[[], Any]) -> Generator[Callable[[], Any], Any, StepResult]:
        """Have `function` called: write `seen = yield from watcher.step(function)`."""
        started = time.perf_counter()
        if not self._sees:
            return StepResult((yield function), round((time.perf_counter() - started) * 1000, 3))
        step = Step(function, self._replies)
        try:
            value = yield step
            took_ms = (time.perf_counter() - started) * 1000 - step.overhead_ms
            step.wait_for_workers()
        finally:
            calls = step.finish()
        value = None if self.is_stale else value
        return StepResult(value, round(max(took_ms, 0.0), 3), calls, step.skipped_ms)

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


_NOT_SEEING = SampleWatcher(sees=False)
_NO_DEAD_ENDS = DeadEnds()


class CaseWatcher:
    """Gives a watcher to each draw of one case. Call `forget` when the case is done."""

    def __init__(
        self, case: Case, recordings: Recordings | None, *, sees: bool, volatile: Patterns = ()
    ) -> None:
        self._sees = sees
        self._volatile = volatile
        self._requests = HeldRequests()
        self._dead_ends: dict[Draw, DeadEnds] = {}
        self._recordings = recordings.of_case(case.id) if recordings and sees else None
        # A canary watches the model, and a calibration the judge, so each has to ask it.
        watches = case.canary or case.calibration is not None
        self.replays = sees and recordings is not None and recordings.replays and not watches

    def draw(self, draw: Draw) -> SampleWatcher:
        """A watcher for one try at `draw`, which replays and records that draw's replies."""
        if not self._sees:
            return _NOT_SEEING
        ends = self._dead_ends.setdefault(draw, DeadEnds()) if self.replays else _NO_DEAD_ENDS
        replies = LinkedReplies(
            draw, self._recordings, ends, replays=self.replays, volatile=self._volatile
        )
        is_planned = self.replays and draw.kind == "sample"
        approved = self.approved_samples().get(draw.number) if is_planned else None
        return SampleWatcher(replies=replies, approved=approved)

    def repeat(self, sample: Sample) -> SampleWatcher:
        """A watcher that gives exactly the replies that `sample` had, and never asks a model."""
        approved = self.approved_samples().get(sample.index)
        return SampleWatcher(
            replies=RepeatedReplies(self._requests.restore(sample), self._volatile),
            approved=approved,
        )

    def approved_samples(self) -> Mapping[int, Sample]:
        """The samples that were last promoted, by index. Their requests are not read."""
        found = self._recordings.approved() if self._recordings else ()
        return {sample.index: sample for sample in found}

    def change(self, case: CaseComparison, drawn: Collection[Sample]) -> CallChange | None:
        """Where a case that fell or could not be replayed parts from what is approved."""
        if not (self.replays or case.outcome != "unchanged"):
            return None
        dips = [c.rule.name for c in case.changes if c.outcome in ("noise", "doubtful")]
        fallen = case.red_checks or dips  # a dip may turn out to be part of a drift
        if not (case.red or dips or self.replays) or not any(each.model_calls for each in drawn):
            return None
        planned = sorted((each for each in drawn if not each.confirming), key=attrgetter("index"))
        if case.red or dips:
            now = sample_to_show(planned, fallen)
        else:
            live = (each for each in planned if not all(c.replayed for c in each.model_calls))
            now = next(live, None)
        if now is None or not (approved := self.approved_samples()):
            return None
        from digline.llm.replay.changes import call_change

        then = approved.get(now.index) or approved[min(approved)]
        then = (self._recordings and self._recordings.with_requests(then.index)) or then
        change = call_change(then.model_calls, self._requests.restore(now).model_calls)
        return change if change and (case.red or dips or change.differences) else None

    def hold(self, sample: Sample) -> Sample:
        """`sample` as it is kept until the case is done. Only this watcher reads its requests."""
        return self._requests.shrink(sample)

    def forget(self) -> None:
        self._requests.clear()
        self._dead_ends.clear()
        if self._recordings:
            self._recordings.close()
            self._recordings = None
