"""A run beside its baseline: the verdict first, and then what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec.structs import replace

from digline.core.basics.words import counted
from digline.core.gate.aggregates import AggregateChange
from digline.core.gate.case import CaseComparison
from digline.core.gate.cost_changes import CallMove
from digline.core.gate.drift import Drift
from digline.core.gate.model_changes import OtherModel
from digline.core.gate.outcomes import OUTCOMES, WORSE, Outcome
from digline.core.gate.suite import GOT_WORSE, Comparison
from digline.core.lifecycle.headline import drifting_verdicts, headline_of
from digline.core.lifecycle.results import Conclusion, SuiteResult
from digline.core.records.documents import Status, Totals, Verdict
from digline.core.records.model_calls import Cause, RequestPlace
from digline.engine.budget import without_resuming
from digline.store.suite_store import Store
from digline.wire.advice import commands
from digline.wire.advice.deepening import detection_limit_lines, settling_command
from digline.wire.cases import RunLocation
from digline.wire.error_groups import ErrorGroup, error_groups
from digline.wire.facts import MOST_ROWS, Facts, Page
from digline.wire.failures import Error
from digline.wire.reviews import ReviewFacts, review_facts

#: Begins a note that asks nothing of its reader.
UNGUARDED = "only the drift test guards"

#: Only counted. A finding names the cases that did not finish.
_AS_BEFORE = frozenset({"unchanged", "known", "suspended", "deselected", "pending"})
#: What a fall may be called that is too small to be worse alone.
_DIPS = frozenset({"noise", "known", "unchanged"})


class VerdictSide(Facts, frozen=True, kw_only=True):
    """A verdict in one of two runs.

    `score` is the mean of the planned samples, and `measured` is in the check's `unit`.

    Samples that can only pass or fail are counted in `passed`, as in "3/5", with any confirmation.
    """

    status: Status
    score: float | None
    passed: str | None = None
    measured: float | None = None


class CheckChange(Facts, frozen=True, kw_only=True):
    """A verdict beside the baseline's. A "drift" is a dip that is worse together with others."""

    check: str
    outcome: Outcome | Literal["drift"]
    before: VerdictSide | None = None
    after: VerdictSide
    unit: str | None = None
    error: Error | None = None


class CaseChange(Facts, frozen=True, kw_only=True):
    """A case that changed. Only the checks that changed are listed.

    `cause` says where the model calls of a case that is red, or in a drift, part from the approved
    ones. When the request changed, `parts` says in which kind of part and in which turn.
    """

    id: str
    outcome: Outcome | Literal["drift"]
    group: str | None = None
    cause: Cause | None = None
    parts: tuple[RequestPlace, ...] = ()
    checks: tuple[CheckChange, ...] = ()
    error: Error | None = None


class AggregateMove(Facts, frozen=True, kw_only=True):
    """An aggregate beside the baseline's.

    One over a partial run, or with errors, is `shown_only` and does not gate.
    """

    check: str
    outcome: Outcome
    before: float | None = None
    after: float | None
    shown_only: bool = False


class NetEffect(Facts, frozen=True, kw_only=True):
    """A check that really rose, or that has both losses and gains.

    `before` and `after` are its means over the shared `cases`, and `low` and `high` bound their
    difference at about 95%. `most_in` has the cases that moved most that way.
    """

    check: str
    better: bool
    cases: int
    before: float
    after: float
    low: float | None = None
    high: float | None = None
    group: str | None = None
    most_in: tuple[str, ...]


class FindingFacts(Facts, frozen=True, kw_only=True):
    """Why the suite as a whole is red."""

    kind: str
    sentence: str
    error: Error | None = None


class ComparisonFacts(Facts, frozen=True, kw_only=True):
    """A suite's result.

    `headline` is the result in words, and `fell` counts every case that fell in a suite that got
    worse. `counts` has every case by its own outcome, and `changed` a page from the gravest.
    `worse_by_check`, `worse_by_group`, `causes` and `error_groups` count over all cases, and
    not over the page.
    `errored_samples` counts those that `min_agreement` forgave. `deepen` is the command with which
    a person settles the doubtful cases, from the project's folder and on the approved code.

    `review` is the command with which a person sees the answers, and how to promote the run.
    """

    verdict: Conclusion
    exit_code: int
    other_model: OtherModel | None = None
    suite: str
    tenant: str
    key: str
    baseline: str | None = None
    promoted: bool = False
    headline: str
    fell: int = 0
    counts: dict[str, int]
    worse_by_check: dict[str, int] | None = None
    worse_by_group: dict[str, int] | None = None
    causes: dict[Cause, int] | None = None
    error_groups: tuple[ErrorGroup, ...] = ()
    findings: tuple[FindingFacts, ...] = ()
    changed: tuple[CaseChange, ...]
    next_offset: int | None = None
    aggregates: tuple[AggregateMove, ...] = ()
    net: tuple[NetEffect, ...] = ()
    errored_samples: int = 0
    call_moves: tuple[CallMove, ...] = ()
    deepen: str | None = None
    notes: tuple[str, ...] = ()
    totals: Totals | None = None
    review: str | None = None
    approves: ReviewFacts | None = None


def case_changes(comparison: Comparison) -> list[CaseComparison]:
    """The cases worth a row, from the gravest. Those in a drift come before other dips."""
    fell = set(headline_of(comparison).fell)
    changed = (c for c in comparison.cases if c.outcome not in _AS_BEFORE or c.result.id in fell)
    return sorted(
        changed, key=lambda c: (not (c.red or c.result.id in fell), OUTCOMES.index(c.outcome))
    )


def comparison_facts(result: SuiteResult, page: Page) -> ComparisonFacts:
    comparison, suite_store = result.comparison, Store.holding(result)
    header, baseline = comparison.run, comparison.baseline
    origin = RunLocation(suite_store, header)
    changed, next_offset = page.of(case_changes(comparison))
    aggregates = sorted(comparison.aggregates, key=lambda change: OUTCOMES.index(change.outcome))
    sight = (
        detection_limit_lines(result, result.promoted)
        if result.promoted and result.rewritten
        else ()
    )
    worse = [case for case in comparison.cases if case.outcome in WORSE]
    headline, drifting = headline_of(comparison), drifting_verdicts(comparison)
    fell = set(headline.fell)
    explained = (c.result.call_change for c in comparison.cases if c.red or c.result.id in fell)
    return ComparisonFacts(
        verdict=result.conclusion,
        exit_code=result.exit_code,
        promoted=bool(result.promoted),
        suite=header.suite,
        tenant=header.tenant,
        key=header.key,
        baseline=baseline.key if baseline else None,
        headline=headline.counts,
        fell=len(fell),
        counts=comparison.counts,
        worse_by_check=_commonest(
            change.rule.name for case in worse for change in case.changes if change.outcome in WORSE
        ),
        worse_by_group=_commonest(case.result.group for case in worse if case.result.group),
        causes=dict(Counter(change.cause for change in explained if change)) or None,
        error_groups=error_groups((case.result for case in comparison.cases), origin),
        findings=_findings(comparison, origin),
        changed=tuple(_case_change(case, origin, drifting) for case in changed),
        next_offset=next_offset,
        aggregates=tuple(map(_aggregate_move, aggregates[:MOST_ROWS])),
        net=tuple(map(_net_effect, comparison.net[:MOST_ROWS])),
        errored_samples=comparison.errored_samples.errors if comparison.errored_samples else 0,
        other_model=comparison.other_model,
        call_moves=comparison.call_moves,
        deepen=settling_command(result),
        notes=(*_notes(comparison), *sight),
        totals=header.totals,
        approves=review_facts(result.review) if result.review else None,
        review=commands.about(suite_store, "compare", f"--run={header.key}")
        if suite_store
        else None,
    )


def _commonest(names: Iterable[str]) -> dict[str, int] | None:
    return dict(Counter(names).most_common(MOST_ROWS)) or None


def _findings(comparison: Comparison, origin: RunLocation) -> tuple[FindingFacts, ...]:
    findings = comparison.findings
    if comparison.exit_code == GOT_WORSE:
        findings = tuple(
            replace(each, failure=without_resuming(each.failure)) if each.failure else each
            for each in findings
        )
    shown = [
        FindingFacts(kind=each.kind, sentence=each.sentence, error=origin.error(each.failure))
        for each in findings[:MOST_ROWS]
    ]
    if left := len(findings) - len(shown):
        shown.append(FindingFacts(kind="more", sentence=f"{counted(left, 'finding')} more"))
    return tuple(shown)


def _notes(comparison: Comparison) -> tuple[str, ...]:
    notes = list(comparison.notes)
    if comparison.run.quick:
        notes.append("a quick run sees a broken case, and can miss a small drop across the suite")
    if comparison.unguarded:
        verdicts = counted(len(comparison.unguarded), "verdict")
        notes.append(f"{UNGUARDED} {verdicts}, too flaky to confirm a drop in")
    if (left := len(comparison.aggregates) - MOST_ROWS) > 0:
        notes.append(f"the run has {counted(left, 'aggregate')} more")
    return tuple(notes)


def _case_change(
    case: CaseComparison, origin: RunLocation, drifting: Collection[tuple[str, str]]
) -> CaseChange:
    result = case.result
    checks = []
    for change in case.changes:
        drifts = change.outcome in _DIPS and (result.id, change.rule.name) in drifting
        # When the target gave no answer, that is said once and not for each check.
        said = result.failure and change.outcome == "error" and not change.after.failure
        if drifts or not (said or change.outcome in _AS_BEFORE):
            checks.append(
                CheckChange(
                    check=change.rule.name,
                    outcome="drift" if drifts else change.outcome,
                    before=side(change.before) if change.before else None,
                    after=side(change.after),
                    unit=change.rule.unit,
                    error=origin.error(change.after.failure, result.id),
                )
            )
    drifts = any((result.id, change.rule.name) in drifting for change in case.changes)
    call_change = result.call_change if case.red or drifts else None
    return CaseChange(
        id=result.id,
        outcome="drift" if drifts and case.outcome in _DIPS else case.outcome,
        group=result.group,
        cause=call_change.cause if call_change else None,
        parts=call_change.places[:MOST_ROWS] if call_change else (),
        checks=tuple(checks),
        error=origin.error(result.failure, result.id),
    )


def side(verdict: Verdict) -> VerdictSide:
    scores = verdict.scores + verdict.confirmation
    countable = len(scores) > 1 and set(scores) <= {0, 1}
    return VerdictSide(
        status=verdict.status,
        score=verdict.score,
        passed=f"{sum(scores):.0f}/{len(scores)}" if countable else None,
        measured=verdict.measured,
    )


def _net_effect(effect: Drift) -> NetEffect:
    return NetEffect(
        check=effect.check,
        better=effect.outcome == "better",
        cases=effect.cases,
        before=effect.before,
        after=effect.after,
        low=effect.low,
        high=effect.high,
        group=effect.group,
        most_in=tuple(id for id, _ in effect.moved[:10]),
    )


def _aggregate_move(change: AggregateChange) -> AggregateMove:
    return AggregateMove(
        check=change.after.name,
        outcome=change.outcome,
        before=change.before.score if change.before else None,
        after=change.after.score,
        shown_only=not change.gates,
    )
