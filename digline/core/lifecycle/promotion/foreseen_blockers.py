"""The reasons to refuse a promotion that are sure, whatever its run will find."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from digline.core.basics.words import listed
from digline.core.gate.aggregates import aggregates_of
from digline.core.lifecycle.promotion.blockers import PromotionBlocker
from digline.core.records.documents import CaseResult, Run, Verdict


def skip_blockers(skipped: Collection[str]) -> Iterator[PromotionBlocker]:
    if skipped:
        way = "remove the mark, suspend the cases, or leave them out with -k"
        sentence = f"it would be partial, as a mark skips {listed(sorted(skipped))}: {way}"
        yield PromotionBlocker("incomplete", sentence)


def aggregate_blockers(plan: Run) -> Iterator[PromotionBlocker]:
    """An aggregate that counts nothing when all cases pass, or when all fail, never will."""
    if not plan.header.rules.aggregates or plan.in_state("deselected"):
        return
    if empty := sorted(_empty_aggregates(plan, 1.0) & _empty_aggregates(plan, 0.0)):
        sentence = f"{listed(empty)} has an empty denominator: add cases that it counts"
        yield PromotionBlocker("aggregate", sentence)


def _empty_aggregates(plan: Run, score: float) -> set[str]:
    def judge(case: CaseResult) -> CaseResult:
        rules = plan.header.rules.checks + case.checks
        verdicts = tuple(Verdict(rule.name, "pass" if score else "fail", score) for rule in rules)
        return replace(case, state="judged", verdicts=verdicts)

    run = Run(plan.header, {case.id: judge(case) for case in plan.in_state("pending")})
    return {result.name for result in aggregates_of(run) if result.status == "error"}
