"""What a run's last header adds to its first."""

from __future__ import annotations

from msgspec.structs import replace

from digline.core.gate.suite import Comparison
from digline.core.lifecycle.promotion.blockers import promotion_blockers
from digline.core.records.documents import CaseResult, Header, Run, Summary
from digline.core.records.settings.varying import settings_of_some_cases
from digline.core.records.verdicts import Tally, mean


def add_totals(run: Run, tally: Tally, baseline: Run | None = None) -> Run:
    """`run` with what its samples cost, and the settings that they reported."""
    settings = tally.settings
    if settings and any(map(_is_unanswered, run.cases.values())):
        answered = sum(bool(case.per_call) for case in run.cases.values())
        approved = (baseline and baseline.header.settings) or {}
        settings = settings_of_some_cases(settings, approved, answered) or None
    return Run(replace(run.header, totals=tally.totals, settings=settings), run.cases)


def _is_unanswered(case: CaseResult) -> bool:
    """Whether it was left out, was skipped or raised, so that its settings are not known."""
    return not (case.per_call or case.band or case.state == "suspended")


def closing_header(run: Run, comparison: Comparison, now: str) -> Header:
    return replace(
        run.header,
        finished_at=now,
        aggregates=tuple(change.after for change in comparison.aggregates),
        summary=summary_of(run, comparison),
    )


def mean_scores(run: Run) -> dict[str, float]:
    scores: dict[str, list[float]] = {}
    for case in run.cases.values():
        for verdict in () if case.band else case.verdicts:
            if verdict.score is not None:
                scores.setdefault(verdict.check, []).append(verdict.score)
    return {check: mean(each) for check, each in scores.items()}


def summary_of(run: Run, comparison: Comparison) -> Summary:
    return Summary(
        comparison.exit_code,
        comparison.counts,
        mean_scores(run),
        tuple(dict.fromkeys(blocker.kind for blocker in promotion_blockers(run))),
    )
