"""Runs and comparisons, as names, statuses, scores and counts."""

from __future__ import annotations

from typing import Any

from digline.core.aggregates import aggregates_of
from digline.core.comparison import Comparison
from digline.core.documents import CaseResult, Run, Verdict
from digline.wire.failures import failure_facts, present


def run_facts(run: Run) -> dict[str, Any]:
    header = run.header
    return {
        "key": header.key,
        "tenant": header.tenant,
        "suite": header.suite,
        "cases": [_case(case) for case in run.cases.values()],
        "aggregates": [
            {"check": result.name, "status": result.status, "score": result.score}
            for result in aggregates_of(run)
        ],
    }


def _case(case: CaseResult) -> dict[str, Any]:
    return {
        "id": case.id,
        "state": case.state,
        "verdicts": [_verdict(verdict) for verdict in case.verdicts],
        **present(error=case.failure and failure_facts(case.failure)),
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "check": verdict.check,
        "status": verdict.status,
        "score": verdict.score,
        **present(
            samples=list(verdict.samples),
            metrics=verdict.metrics,
            error=verdict.failure and failure_facts(verdict.failure),
        ),
    }


def comparison_facts(comparison: Comparison) -> dict[str, Any]:
    return {
        "exit_code": comparison.exit_code,
        "suite": comparison.run.suite,
        "key": comparison.run.key,
        "counts": comparison.counts,
        "findings": [finding.sentence for finding in comparison.findings],
    }
