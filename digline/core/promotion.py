"""Which runs may become a baseline, and what of a run a baseline keeps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from digline.core.aggregates import aggregates_of, approved_aggregates
from digline.core.comparison import has_scores
from digline.core.documents import AggregateResult, CaseResult, Header, Run, Verdict
from digline.core.gate import Change, Gate
from digline.core.verdicts import status_of
from digline.core.words import counted, listed


class PromotionBlocker(Struct, frozen=True):
    """One reason to refuse a promotion, with the way out."""

    kind: Literal[
        "stale", "rejudged", "incomplete", "errored", "aggregate", "strict", "calibration",
        "projection",
    ]  # fmt: skip
    sentence: str


def is_stale(run: Header, current: Header) -> bool:
    """Whether the suite has changed since the run was made."""
    same_rules = run.config_hash in (current.config_hash, run.format == 1 and current.former_hash)
    return not same_rules or run.artifacts != current.artifacts


def promotion_blockers(run: Run, current: Header | None = None) -> list[PromotionBlocker]:
    """Every reason why `run` cannot be promoted.

    :param current: The header that a run of the suite would get now. Without it, only the
        reasons that can be read from the run itself are given.
    """
    return list(_blockers(run, current))


def _blockers(run: Run, current: Header | None) -> Iterator[PromotionBlocker]:
    header = run.header
    if current and header.tenant != current.tenant:
        yield PromotionBlocker(
            "stale", f"it belongs to tenant {header.tenant}: run the suite for this tenant"
        )
    if current and is_stale(header, current):
        what = "cases or rules" if header.config_hash != current.config_hash else "artifacts"
        yield PromotionBlocker(
            "stale", f"the suite's {what} have changed since it ran: run the suite again"
        )
    if header.rejudged_from:
        yield PromotionBlocker(
            "rejudged", "it was rejudged from recorded answers: run the suite again"
        )
    if header.quick:
        yield PromotionBlocker(
            "incomplete", "it is a quick run: run the suite without --digline-quick"
        )
    if left := run.in_state("deselected"):
        way = "join the shards with `digline merge`" if header.shard else "run the whole suite"
        yield PromotionBlocker(
            "incomplete", f"it is partial, {counted(len(left), 'case')} left out: {way}"
        )
    if skipped := [case.id for case in run.in_state("skipped")]:
        sentence = f"it is partial, as pytest skipped {listed(skipped)}: run or suspend them"
        yield PromotionBlocker("incomplete", sentence)
    if run.in_state("pending"):
        yield PromotionBlocker("incomplete", "it was interrupted: finish it with --digline-resume")
    if not has_scores(run):
        yield PromotionBlocker(
            "incomplete", "nothing was judged: at least one case must get a score"
        )
    if errored := [case.id for case in run.cases.values() if case.errored]:
        way = "mend the cause and use --digline-resume, or suspend the case"
        yield PromotionBlocker("errored", f"{listed(errored)} could not be judged: {way}")
    elif not run.in_state("deselected", "skipped", "pending") and (
        empty := [result.name for result in aggregates_of(run) if result.status == "error"]
    ):
        yield PromotionBlocker(
            "aggregate", f"{listed(empty)} has an empty denominator: add cases that it counts"
        )
    failing = [
        (case, rule)
        for case in run.cases.values()
        if any(verdict.status == "fail" for verdict in case.verdicts)
        for rule, verdict in run.ruled(case)
        if verdict.status == "fail"
    ]
    if strict := [f"{rule.name} of {c.id}" for c, rule in failing if rule.strict and not c.band]:
        yield PromotionBlocker(
            "strict", f"a strict check fails ({listed(strict)}): mend the answer"
        )
    if lost := [case.id for case, _ in failing if case.band]:
        yield PromotionBlocker(
            "calibration", f"{listed(lost)} left its calibration band: mend the judge"
        )
    if header.projection:
        yield PromotionBlocker(
            "projection", "it is a projection: promote the run that it was made from"
        )


def to_baseline(run: Run, old: Run | None, now: str) -> Run | None:
    """The baseline that promoting `run` leaves, or None when that is `old` as it stands."""
    gate = Gate(run.header.rules, old)
    steady = run.header.rules.samples == 1 and not gate.sampled
    header = replace(
        run.header,
        aggregates=tuple(_kept_aggregates(run, old if steady else None)),
        promoted_at=now,
        changes=None,
        against=None,
        disclosure=None,
        stopped=None,
        summary=None,
        recorded=True,
        replay=False,
    )
    new = Run(header, {id: _kept_case(gate, case, steady) for id, case in run.cases.items()})
    same = old and old.cases == new.cases and _approved(old.header) == _approved(header)
    return None if same else new


def _approved(header: Header) -> tuple[object, ...]:
    """The part of a header that a person approves; the rest only says when the run was made."""
    return (
        *(header.source, header.function, header.environment, header.config_hash),
        *(header.rules, header.artifacts, header.settings, header.aggregates),
    )


def _kept_case(gate: Gate, case: CaseResult, steady: bool) -> CaseResult:
    verdicts = tuple(_kept_verdict(change, steady) for change in gate.compare_case(case).changes)
    return replace(case, verdicts=verdicts, label=None, reason=None, failure=None, call_change=None)


def _kept_verdict(change: Change, steady: bool) -> Verdict:
    """Jitter keeps the old score, so that it neither churns the file nor lowers the bar."""
    before, after, rule = change.before, change.after, change.rule
    if before and after.replayed and before.scores == after.scores:
        return replace(before, check=after.check)
    if steady and before and _is_jitter(before, after, rule.threshold, rule.tolerance):
        return replace(before, check=after.check)
    return replace(after, confirmation=(), metrics=None, failure=None, replayed=False)


def _kept_aggregates(run: Run, old: Run | None) -> Iterator[AggregateResult]:
    rules = {rule.name: rule for rule in run.header.rules.aggregates}
    approved = approved_aggregates(old)
    same_cases = old is not None and old.header.config_hash == run.header.config_hash
    for after in aggregates_of(run):
        rule = rules[after.check]
        before = approved.get((rule.digest, after.group))
        kept = same_cases and before and _is_jitter(before, after, rule.threshold, rule.tolerance)
        yield before if before and kept else after


def _is_jitter(
    before: Verdict | AggregateResult,
    after: Verdict | AggregateResult,
    threshold: float,
    tolerance: float,
) -> bool:
    return (
        before.score is not None
        and after.score is not None
        and before.status == after.status == status_of(before.score, threshold)
        and round(abs(before.score - after.score), 6) <= tolerance
    )
