"""What a new reference answer costs, said before a promotion draws one."""

from __future__ import annotations

from collections.abc import Sequence

from digline.core.basics.money import dollars
from digline.core.basics.words import counted
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Rules, Run


def renewal_price(result: SuiteResult, case_ids: Sequence[str]) -> str:
    """For a run whose promotion would give these cases new references."""
    run, totals = result.run, result.run.header.totals
    rules = (rule for id in case_ids for rule, _ in run.ruled(run.cases[id]))
    judge_calls = run.header.samples * sum(rule.judge_calls for rule in rules)
    said = f"accepting draws {counted(len(case_ids), 'new reference answer')}"
    if judge_calls:
        said += f", and makes up to {counted(judge_calls, 'judge call')}"
    if totals and totals.cost_usd is not None and not totals.unpriced:
        # A case's renewal makes fewer calls than its planned samples did.
        saved = (totals.model_calls and totals.model_calls.saved_usd) or 0.0
        if a_case := (totals.cost_usd + saved) / len(run.in_state("judged")):
            said += f", for about {dollars(a_case * len(case_ids))} at most"
    return said


def renewal_terms(rules: Rules, baseline: Run | None, samples: int) -> str | None:
    """For a promoting run, which cannot know yet in which cases it will accept a change."""
    if baseline is None or not any(rule.needs_reference for rule in baseline.header.rules.checks):
        return None
    judge_calls = counted(samples * sum(rule.judge_calls for rule in rules.checks), "judge call")
    return f"a case whose change is accepted takes one more answer, and up to {judge_calls}"
