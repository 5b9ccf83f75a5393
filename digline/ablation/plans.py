"""What blame and coverage share: the plan that they announce, and how they end."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from digline.ablation.prober import ProbedCase, Prober, Spending
from digline.core.ablation.standards import Standard
from digline.core.basics.money import sum_known
from digline.core.basics.refusal import Failure, UsageError
from digline.core.records.documents import Header, Sample
from digline.core.records.draws import DrawKind
from digline.core.records.model_calls import bill_of, in_doubt
from digline.core.records.response import Response
from digline.core.records.samples.recording_ids import calls_in
from digline.engine.budget import Budget
from digline.runs.run_recordings import RunRecordings
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.suite_store import SuiteStore
from digline.suites.suite import PlannedCase, Suite


class SearchPlan(NamedTuple):
    """How many edits or instructions a search has, in how many cases, and about what it takes."""

    edits: int
    cases: int
    samples: int
    calls: int
    cost_usd: float | None


class Ending(NamedTuple):
    """What a search spent, and why it was `stopped` early, which may be that it was `capped`."""

    spending: Spending
    stopped: Failure | None
    capped: bool

    @classmethod
    def of(cls, prober: Prober) -> Ending:
        return cls(prober.spending, prober.stopped, prober.capped)


def make_plan(edits: int, cases: int, samples: int, examples: Sequence[Sample]) -> SearchPlan:
    """The `examples` are stored samples, which show how many calls one takes and what they cost."""
    calls = [[call for call in calls_in(sample) if call.billed] for sample in examples]
    scale = samples / max(len(examples), 1)
    cost = sum_known(bill_of(each).cost_usd for each in calls)
    return SearchPlan(
        edits, cases, samples, round(scale * sum(map(len, calls))), cost and cost * scale
    )


def has_requests(sample: Sample) -> bool:
    calls = sample.model_calls
    return not in_doubt(calls) and any(call.request for call in calls)


def first_with_requests(samples: Iterable[Sample]) -> Sample | None:
    return next(filter(has_requests, samples), None)


def check_sees_calls(suite: Suite, name: str) -> None:
    if not suite.see_model_calls:
        raise UsageError(f"suite {name} has see_model_calls off, so no request can be edited")


def reference_for(
    planned: PlannedCase, standard: Standard, approved: ApprovedAnswers
) -> Response | None:
    """The case's approved reference, if one of the checks in its `standard` needs that."""
    if not any(rule.needs_reference and rule.name in standard.least for rule, _ in planned.checks):
        return None
    if (sample := approved.reference(planned.case.id)) is None:
        raise UsageError(f"the approved reference of case {planned.case.id} is not on this machine")
    return sample.response


def new_prober(
    kind: DrawKind,
    suite: Suite,
    suite_store: SuiteStore,
    header: Header,
    cases: Mapping[str, ProbedCase],
    budget: Budget,
    examples: Sequence[Sample],
) -> Prober:
    """Its draws are recorded on this machine and replayed, whether or not the suite replays."""
    suite_store.store.prepare()
    own = replace(header, key=suite_store.store.new_key(), replay=True)
    recordings = RunRecordings(suite_store, own, None, stores=True)
    return Prober(kind, suite, cases, recordings, budget, examples)
