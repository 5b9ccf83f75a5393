"""Draws the samples that a search asks for, each as a recorded draw of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from digline.ablation.edits import digest_of
from digline.ablation.swaps import Swaps
from digline.checks.wrapping import beside_reference
from digline.core.ablation.search import Passed, Probe, Search
from digline.core.ablation.standards import Standard
from digline.core.basics.refusal import Failure
from digline.core.basics.words import counted
from digline.core.gate.case import Gate
from digline.core.records.case import Case
from digline.core.records.documents import Sample
from digline.core.records.draws import Draw, DrawKind
from digline.core.records.model_calls import bill_of, in_doubt
from digline.core.records.response import Response
from digline.core.records.samples.recording_ids import calls_in
from digline.engine.budget import UNPRICED, Budget
from digline.engine.case_state import CaseState, Job
from digline.engine.sampler import Sampler
from digline.engine.watcher import CaseWatcher, Recordings, SampleWatcher
from digline.llm.replay.step import current_step
from digline.suites.suite import Suite

_TRIES = 3
#: The provider has read the request, and will not take it.
_REJECTED = (400, 404, 422)
_AGAIN = "and what was paid for is free the next time"


class ProbedCase(NamedTuple):
    """How a case is probed.

    :param undone: The edits that its swaps undo. A probe makes the swaps of those that it lacks.
        With None, each swap makes an edit.
    :param reference: The approved answer, for checks that judge against it.
    """

    standard: Standard
    swaps: Swaps
    undone: frozenset[str] | None = None
    reference: Response | None = None

    def swaps_for(self, probe: Probe) -> frozenset[str]:
        return probe.edits if self.undone is None else self.undone - probe.edits


class Spending(NamedTuple):
    """The model calls of a search. `cost_usd` is None when a price is unknown."""

    paid: int = 0
    replayed: int = 0
    cost_usd: float | None = 0.0


class CaseCaller(Protocol):
    """Whoever has the suite's fixtures."""

    def call_target(self, case: Case) -> Any: ...

    def run_jobs(self, sampler: Sampler, jobs: Sequence[Job]) -> None:
        """Draw the samples, or set `sampler.stopped`."""


class _ProbeSampler(Sampler):
    """A sampler whose samples go nowhere: they make no verdict, and no run.

    Its cap counts model calls, as a search's plan and report do. So a sample is admitted with the
    `extra_calls` that it may make beyond its calls to the target, and is settled when it ends.
    """

    extra_calls = 0

    def _admit(self, calls: int, *, planned: bool) -> bool:
        return super()._admit(calls + self.extra_calls, planned=planned)

    def finish(self, job: Job, sample: Sample | None) -> list[Job]:
        if sample:
            job.work.samples[0] = sample
            self.give_back(job, sample)
            paid = sum(call.billed and not call.replayed for call in sample.model_calls)
            self.budget.correct(max(paid - job.work.planned.calls, 0) - self.extra_calls)
        job.work.done = True
        return []


class _ProbeWatcher(CaseWatcher):
    """Gives its one sample the watcher of a labelled draw."""

    def __init__(self, case: Case, watcher: SampleWatcher) -> None:
        super().__init__(case, None, sees=True)
        self._watcher = watcher

    def draw(self, draw: Draw) -> SampleWatcher:
        return self._watcher


class _Stopped(Exception):
    """The search cannot go on."""


class Prober:
    """Runs a search against the real application. `stopped` says why it ended early.

    :param examples: Stored samples, which show how many model calls one takes.
    """

    def __init__(
        self,
        kind: DrawKind,
        suite: Suite,
        cases: Mapping[str, ProbedCase],
        recordings: Recordings,
        budget: Budget,
        examples: Sequence[Sample],
    ) -> None:
        self._kind = kind
        self._suite = suite
        self._cases = cases
        self._recordings = recordings
        self._sampler = _ProbeSampler(
            suite, Gate(suite.rules, None), lambda record: None, 1, budget, confirm=False
        )
        probed = (each for each in examples if each.case in cases)
        extras = (len(each.model_calls) - suite.planned[each.case].calls for each in probed)
        self._sampler.extra_calls = max([0, *extras])
        self._watchers: dict[str, CaseWatcher] = {}
        self._drawn: Counter[tuple[str, Collection[str]]] = Counter()
        self.samples = 0
        #: The samples whose mix of old and new the provider rejected.
        self.rejected = 0
        #: Those to which a judge gave no score, which is no fault of an edit.
        self.unjudged = 0
        self.spending = Spending()
        self.stopped: Failure | None = None
        self.capped = False

    def run(self, search: Search[None], caller: CaseCaller) -> None:
        try:
            probes = next(search)
            while True:
                probes = search.send(self._draw(probes, caller))
        except (StopIteration, _Stopped):
            pass
        finally:
            for watcher in self._watchers.values():
                watcher.forget()

    def _draw(self, probes: Sequence[Probe], caller: CaseCaller) -> list[Passed]:
        """A sample that the provider lost says nothing, and is drawn again."""
        outcomes: dict[int, Passed] = {}
        draws = [self._next_draw(probe) for probe in probes]
        for _ in range(_TRIES):
            left = [number for number in range(len(probes)) if number not in outcomes]
            jobs = [self._job(probes[number], draws[number], caller) for number in left]
            caller.run_jobs(self._sampler, jobs)
            samples = self._take_samples(jobs)
            lost = [sample for sample in samples if _was_lost(sample)]
            for number, sample in zip(left, samples, strict=True):
                if not _was_lost(sample):
                    outcomes[number] = self._outcome(sample)
            if not lost:
                return [outcomes[number] for number in range(len(probes))]
        failures = [lost[0].failure, *(grade.failure for grade in lost[0].grades)]
        raise self._stop(next(filter(None, failures)))

    def _next_draw(self, probe: Probe) -> Draw:
        swaps = self._cases[probe.case].swaps_for(probe)
        self._drawn[probe.case, swaps] += 1
        return Draw(self._kind, self._drawn[probe.case, swaps] - 1, digest_of(sorted(swaps)))

    def _job(self, probe: Probe, draw: Draw, caller: CaseCaller) -> Job:
        planned, probed = self._suite.planned[probe.case], self._cases[probe.case]
        if probe.case not in self._watchers:
            self._watchers[probe.case] = CaseWatcher(
                planned.case, self._recordings, sees=True, volatile=tuple(self._suite.volatile)
            )
            self._watchers[probe.case].replays = True  # a canary too: no gate reads these draws
        watcher = _ProbeWatcher(planned.case, self._watchers[probe.case].draw(draw))
        target = partial(
            _call_with_swaps, caller.call_target, probed.swaps, probed.swaps_for(probe)
        )
        checks = tuple(pair for pair in planned.checks if pair[0].name in probed.standard.least)
        checks = beside_reference(checks, probed.reference) if probed.reference else checks
        return Job(CaseState(planned, target, None, watcher), 0, checks)

    def _take_samples(self, jobs: Sequence[Job]) -> list[Sample]:
        samples = [job.work.samples[0] for job in jobs if job.work.samples]
        for sample in samples:
            self._count(sample)
        if len(samples) < len(jobs):
            raise self._stop(self._why_stopped())
        if doubted := next((each for each in samples if in_doubt(each.model_calls)), None):
            sentence = f"some model calls of case {doubted.case} went past digline"
            raise self._stop(Failure(f"{sentence}, so its requests cannot be edited"))
        return samples

    def _count(self, sample: Sample) -> None:
        calls = [call for call in calls_in(sample) if call.billed]
        paid = [call for call in calls if not call.replayed]
        so_far, cost = self.spending, bill_of(paid).cost_usd
        self.samples += 1
        self.spending = Spending(
            so_far.paid + len(paid),
            so_far.replayed + len(calls) - len(paid),
            None if cost is None or so_far.cost_usd is None else round(so_far.cost_usd + cost, 12),
        )

    def _why_stopped(self) -> Failure:
        sampler, budget = self._sampler, self._sampler.budget
        if sampler.stopped and sampler.stopped.sentence.startswith(UNPRICED):
            return Failure(
                "a cap in dollars cannot hold calls whose price is unknown: cap the calls"
            )
        if sampler.stopped and not budget.out_of_money():
            return sampler.stopped
        if not (sampler.stopped or sampler.capped):
            return Failure("a case was skipped, so it gave no sample")
        self.capped = True
        cap = "dollars" if sampler.stopped else counted(budget.max_calls or 0, "call")
        joint = "in" if sampler.stopped else "of"
        return Failure(f"the search reached its cap {joint} {cap}: raise it to go on, {_AGAIN}")

    def _stop(self, why: Failure) -> _Stopped:
        self.stopped = why
        return _Stopped()

    def _outcome(self, sample: Sample) -> Passed:
        standard = self._cases[sample.case].standard
        if _was_rejected(sample) and not standard.errors_fail:
            self.rejected += 1
            return None
        # Where the run had no error, one counts against both sides of a test alike.
        if self._kind == "blame" and standard.errors_fail and _has_no_ruling(sample):
            self.unjudged += 1
            return None
        return standard.is_met(sample)


def _call_with_swaps(
    target: Callable[[Case], Any], swaps: Swaps, keys: Collection[str], case: Case
) -> Any:
    """Only the target's step gets the edit, and so never a judge or a simulated user."""
    if keys and (step := current_step()):
        step.edit = lambda request: swaps.apply(keys, request.api, request.body)
    return target(case)


def _was_rejected(sample: Sample) -> bool:
    return sample.response is None and any(call.status in _REJECTED for call in sample.model_calls)


def _has_no_ruling(sample: Sample) -> bool:
    return any(grade.failure and grade.model_calls for grade in sample.grades)


def _was_lost(sample: Sample) -> bool:
    """Whether it failed for want of a reply, and not for what the reply was."""
    if sample.stale:
        return True
    if sample.failure:
        calls = sample.model_calls
        return not (calls and calls[-1].billed) and not _was_rejected(sample)
    failed = (grade for grade in sample.grades if grade.failure and grade.model_calls)
    return any(not grade.model_calls[-1].billed for grade in failed)
