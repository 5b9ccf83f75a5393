"""Several runs in one table."""

from __future__ import annotations

from digline.core.analysis.ranking import Answer, Place
from digline.queries.run_choice import RankedRuns
from digline.wire.facts import Facts, Page


class RankedScore(Facts, frozen=True, kw_only=True):
    """A check's mean, which `low` and `high` bound at about 95%. tied: not told from the best."""

    score: float
    low: float
    high: float
    place: Place


class RankedRun(Facts, frozen=True, kw_only=True):
    """One run's `place` over all checks, and its `scores` by check.

    `cost_usd` and `latency_ms` are the target's, for one answer. `differs` is from the run before
    it in its suite. `left_out` counts its verdicts that some run has no score for, and `errors`
    the cases on which it erred. With `unpriced` answers, its cost is unknown.
    """

    suite: str
    key: str
    is_baseline: bool = False
    place: Place
    scores: dict[str, RankedScore]
    cost_usd: float | None = None
    latency_ms: float | None = None
    model: str | None = None
    commit: str | None = None
    differs: tuple[str, ...] = ()
    left_out: int = 0
    errors: int = 0
    unpriced: int = 0


class DifferingCase(Facts, frozen=True, kw_only=True):
    """For each check that differs, the case's score in each run: observations, not findings."""

    id: str
    scores: dict[str, tuple[float | None, ...]]


class RankingFacts(Facts, frozen=True, kw_only=True):
    """The reply for several runs. `cases` counts, by check, those that every run scored.

    `notes` say what is left out, and why.
    """

    verdict: Answer
    exit_code: int
    runs: tuple[RankedRun, ...]
    cases: dict[str, int]
    notes: tuple[str, ...] = ()
    total_differing: int
    differing: tuple[DifferingCase, ...]
    next_offset: int | None = None


def ranking_facts(contest: RankedRuns, page: Page) -> RankingFacts:
    ranking = contest.ranking
    shown, next_offset = page.of(ranking.differences)
    return RankingFacts(
        verdict=ranking.answer,
        exit_code=ranking.exit_code,
        runs=tuple(_run(contest, column) for column in range(len(ranking.runs))),
        cases={check.check: check.cases for check in ranking.checks},
        notes=(*contest.passed_over, *ranking.notes([run.key for run in ranking.runs])),
        total_differing=len(ranking.differences),
        differing=tuple(
            DifferingCase(
                id=case.id,
                scores={name: tuple(v.score for v in each) for name, each in case.verdicts.items()},
            )
            for case in shown
        ),
        next_offset=next_offset,
    )


def _run(contest: RankedRuns, column: int) -> RankedRun:
    (data, run, label, costs, _), ranking = contest.contenders[column], contest.ranking
    scores = {}
    for check in ranking.checks:
        score, low, high = check.scores[column]
        scores[check.check] = RankedScore(
            score=score, low=low, high=high, place=check.places[column]
        )
    return RankedRun(
        suite=data.suite,
        key=run.header.key,
        is_baseline=bool(run.header.promoted_at),
        place=ranking.places[column],
        scores=scores,
        cost_usd=costs.cost_usd,
        latency_ms=costs.latency_ms,
        model=label.model,
        commit=label.commit,
        differs=label.differs,
        left_out=ranking.left_out[column],
        errors=len(ranking.gaps.erred[column]),
        unpriced=costs.unpriced if costs.priced_usd is not None else 0,
    )
