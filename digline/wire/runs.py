"""A stored run or a baseline."""

from __future__ import annotations

from typing import Literal

from digline.core.basics.refusal import UsageError
from digline.core.gate.aggregates import aggregates_of
from digline.core.lifecycle.results import Conclusion, recorded_conclusion
from digline.core.records.documents import CaseResult, CheckRule, Disclosure, Run, Status, Totals
from digline.core.records.response import Settings
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore
from digline.wire.cases import CaseFacts, RunLocation, case_facts, disclosed_metadata
from digline.wire.facts import Facts, Page
from digline.wire.failures import Error

#: How a run came out against the baseline that it met, or that it never came out.
Ending = Conclusion | Literal["running", "unfinished"]


class CheckFacts(Facts, frozen=True, kw_only=True):
    """A check's rule. `judge` has the settings of the model that judges."""

    check: str
    threshold: float
    tolerance: float
    strict: bool = False
    judge: Settings | None = None


class AggregateFacts(Facts, frozen=True, kw_only=True):
    """An aggregate's result. Over the `counted` cases, with `errors` left out."""

    check: str
    status: Status
    score: float | None
    counted: int
    errors: int = 0


class ArtifactFacts(Facts, frozen=True, kw_only=True):
    """A file under test. It has its `text` only under a Disclosure."""

    path: str
    pinned: bool = False
    text: str | None = None


class RunFacts(Facts, frozen=True, kw_only=True):
    """A run or a baseline.

    `verdict` and `counts` are against the baseline that the run met. A baseline has neither.
    """

    verdict: Ending | None = None
    suite: str
    tenant: str
    key: str
    counts: dict[str, int] | None = None
    stopped: Error | None = None
    started_at: str
    promoted_at: str | None = None
    environment: str
    commit: str | None = None
    samples: int
    quick: bool = False
    rejudged_from: str | None = None
    settings: Settings | None = None
    totals: Totals | None = None
    checks: tuple[CheckFacts, ...]
    artifacts: tuple[ArtifactFacts, ...] = ()
    aggregates: tuple[AggregateFacts, ...]
    total_cases: int
    cases: tuple[CaseFacts, ...]
    next_offset: int | None = None


def get_run(suite_store: SuiteStore, key: str, page: Page, case_id: str | None = None) -> RunFacts:
    run = suite_store.run(key)
    return _run_facts(run, suite_store, suite_store.run_file(run.header.key), page, case_id)


def get_baseline(suite_store: SuiteStore, page: Page, case_id: str | None = None) -> RunFacts:
    return _run_facts(require_baseline(suite_store), suite_store, None, page, case_id)


def require_baseline(suite_store: SuiteStore) -> Run:
    if (baseline := suite_store.baseline_with_aggregates()) is None:
        raise UsageError(
            f"suite {suite_store.suite} has no baseline: a person has yet to promote a run"
        )
    return baseline


def chosen_cases(run: Run, case_id: str | None) -> list[CaseResult]:
    """That case, or all of them: those with an error first, and then those that fail."""
    if case_id is None:
        return sorted(run.cases.values(), key=_urgency)
    if case_id not in run.cases:
        raise UsageError(f"run {run.header.key} of {run.header.suite} has no case {case_id}")
    return [run.cases[case_id]]


def _urgency(case: CaseResult) -> tuple[bool, ...]:
    statuses = {verdict.status for verdict in case.verdicts}
    return "error" not in statuses, "fail" not in statuses, case.state == "deselected"


def _run_facts(
    run: Run, suite_store: SuiteStore, file: RunFile | None, page: Page, case_id: str | None
) -> RunFacts:
    header = run.header
    origin = RunLocation(suite_store, header)
    released = header.disclosure or Disclosure()
    texts = file.plan().texts if file and released.artifacts else {}
    cases, next_offset = page.of(chosen_cases(run, case_id))

    def described(case: CaseResult) -> CaseFacts:
        samples = file.samples(case.id).values() if file and released.metadata else ()
        return case_facts(case, origin, disclosed_metadata(samples, released.metadata))

    return RunFacts(
        verdict=recorded_conclusion(header, suite_store.baseline_key()) if file else None,
        suite=header.suite,
        tenant=header.tenant,
        key=header.key,
        counts=header.summary.counts if header.summary else None,
        stopped=origin.error(header.stopped),
        started_at=header.started_at,
        promoted_at=header.promoted_at,
        environment=header.environment,
        commit=header.commit,
        samples=header.depth or header.rules.samples,
        quick=header.quick,
        rejudged_from=header.rejudged_from,
        settings=header.settings,
        totals=header.totals,
        checks=tuple(map(_check_facts, header.rules.checks)),
        artifacts=tuple(
            ArtifactFacts(path=each.path, pinned=each.pinned, text=texts.get(each.path))
            for each in header.artifacts
        ),
        aggregates=tuple(
            AggregateFacts(
                check=a.name, status=a.status, score=a.score, counted=a.counted, errors=a.errors
            )
            for a in aggregates_of(run)
        ),
        total_cases=len(run.cases),
        cases=tuple(map(described, cases)),
        next_offset=next_offset,
    )


def _check_facts(rule: CheckRule) -> CheckFacts:
    return CheckFacts(
        check=rule.name,
        threshold=rule.threshold,
        tolerance=rule.tolerance,
        strict=rule.strict,
        judge=rule.judge,
    )
