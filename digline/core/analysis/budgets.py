"""Budgets in a choice between runs: a cap is met or missed, and room under it is no quality."""

from __future__ import annotations

from msgspec.structs import replace

from digline.core.records.documents import CaseResult, CheckRule, Run, Verdict
from digline.core.records.verdicts import mean


def score_budgets_by_cap(run: Run) -> Run:
    """`run`, in which each sample scores 1 for a budget that it meets and 0 for one it misses."""
    rules = run.header.rules
    shared = {rule.name: rule for rule in rules.checks if rule.unit}
    if not shared and not any(rule.unit for case in run.cases.values() for rule in case.checks):
        return run
    header = replace(run.header, rules=replace(rules, checks=_without_tolerance(rules.checks)))
    return Run(header, {id: _case(case, shared) for id, case in run.cases.items()})


def _without_tolerance(rules: tuple[CheckRule, ...]) -> tuple[CheckRule, ...]:
    """A budget's tolerance is for its room under the cap, and by default forgives all of it."""
    return tuple(replace(rule, tolerance=0.0) if rule.unit else rule for rule in rules)


def _case(case: CaseResult, shared: dict[str, CheckRule]) -> CaseResult:
    budgets = shared | {rule.name: rule for rule in case.checks if rule.unit}
    verdicts = tuple(
        _verdict(each, budgets[each.check].threshold) if each.check in budgets else each
        for each in case.verdicts
    )
    return replace(case, checks=_without_tolerance(case.checks), verdicts=verdicts)


def _verdict(verdict: Verdict, threshold: float) -> Verdict:
    if verdict.score is None:
        return verdict
    met = tuple(float(score >= threshold) for score in verdict.scores)
    return replace(verdict, score=mean(met), samples=met if verdict.samples else ())
