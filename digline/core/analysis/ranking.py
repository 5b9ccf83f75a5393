"""Several runs side by side: which is best, and which cannot be told from the best."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec import Struct

from digline.core.analysis.budgets import score_budgets_by_cap
from digline.core.analysis.gaps import Gaps, gaps_between
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed
from digline.core.formats.format1 import paired_with
from digline.core.gate.suite import FINE, NOT_JUDGED, check_comparable
from digline.core.records.documents import CaseResult, CheckRule, Header, Run, Verdict
from digline.core.records.verdicts import mean
from digline.core.stats import permutation
from digline.core.stats.intervals import Estimate, mean_score
from digline.core.stats.permutation import Stratum

MOST_RUNS = 20

_score, _reference = attrgetter("score"), attrgetter("reference")

#: tied: it cannot be told from the best. mixed: every run is worse than another in some check.
#: erred: it is not worse where it has scores, and it lacks some.
Place = Literal["best", "tied", "worse", "mixed", "erred"]
Answer = Literal["one is best", "cannot tell", "same", "mixed", "nothing to compare"]


class CheckRanking(Struct, frozen=True):
    """One check over the `cases` that it scored in every run, with a score and a place a run."""

    check: str
    cases: int
    scores: tuple[Estimate, ...]
    places: tuple[Place, ...]
    is_budget: bool = False


class DifferingScores(NamedTuple):
    """A case whose scores differ between the runs. `size` adds up each check's range."""

    id: str
    size: float
    verdicts: dict[str, tuple[Verdict, ...]]


class Ranking(Struct, frozen=True):
    """Some runs, and each one's place over all the checks.

    `differences` has the largest first. `left_out` counts, for each run, the verdicts that are not
    compared because they have no score there or in another run. `cases` are those compared.
    The `leaders` have the highest mean of the runs that are worse in no check, and may have erred.
    """

    runs: tuple[Header, ...]
    answer: Answer
    places: tuple[Place, ...]
    checks: tuple[CheckRanking, ...]
    differences: tuple[DifferingScores, ...]
    left_out: tuple[int, ...]
    cases: frozenset[str]
    leaders: tuple[int, ...]
    gaps: Gaps

    @property
    def exit_code(self) -> int:
        return NOT_JUDGED if self.answer == "nothing to compare" else FINE

    def notes(self, names: Sequence[str]) -> Iterator[str]:
        """What could not be compared, and the way to more. `names` are what the runs are called."""
        yield from self.gaps.sentences(names)
        lost = (erred - self.cases - self.gaps.edited_cases for erred in self.gaps.erred)
        narrowing = [name for name, cases in zip(names, lost, strict=True) if cases]
        if narrowing and len(names) - len(narrowing) >= 2:
            yield f"a table without {listed(narrowing)} compares the other runs on more cases"


class _Row(Struct, gc=False):
    """One check on one case, with a verdict from each run, and the score of each."""

    case: str
    rule: CheckRule
    verdicts: tuple[Verdict, ...]
    scores: tuple[float, ...]


def rank(runs: Sequence[Run]) -> Ranking:
    """Test each run against the best in each check.

    The best is picked after the fact, so the budget is divided among all ordered pairs of runs.
    Of equal applications, one is then called worse in at most `false_alarm` of rankings.
    """
    if not 2 <= len(runs) <= MOST_RUNS:
        raise UsageError(f"a table takes from 2 to {MOST_RUNS} different runs, not {len(runs)}")
    for run in runs[1:]:
        check_comparable(runs[0].header, run.header)
    newest = max(runs, key=lambda run: run.header.key)
    paired = [score_budgets_by_cap(paired_with(newest, run)) for run in runs]
    rows, gaps = _shared_rows(paired), gaps_between(paired)
    by_check: dict[str, list[_Row]] = defaultdict(list)
    for row in rows:
        by_check[row.rule.name].append(row)
    tests = max(len(by_check), 1) * len(runs) * (len(runs) - 1)
    alpha = min(run.header.rules.false_alarm for run in runs) / tests
    checks = tuple(_rank_check(name, each, alpha, gaps) for name, each in by_check.items())
    means = _contenders(checks, len(runs))
    leaders = tuple(run for run, value in means.items() if checks and value == max(means.values()))
    places = tuple(_place(run, means, leaders, gaps) for run in range(len(runs)))
    differences = _differences(rows)
    return Ranking(
        runs=tuple(run.header for run in runs),
        answer=_answer(places, differences, gaps) if checks else "nothing to compare",
        places=places,
        checks=checks,
        differences=differences,
        left_out=tuple(sum(len(c.verdicts) for c in _ranked(run)) - len(rows) for run in runs),
        cases=frozenset(row.case for row in rows),
        leaders=leaders,
        gaps=gaps,
    )


def _ranked(run: Run) -> list[CaseResult]:
    return [case for case in run.cases.values() if not (case.canary or case.band)]


def _shared_rows(runs: Sequence[Run]) -> list[_Row]:
    """The checks that scored the same case in every run. Checks pair up by their digests."""
    shared = runs[0].header.rules.checks
    same_rules = all(run.header.rules.checks == shared for run in runs)
    by_id = [{case.id: case for case in _ranked(run)} for run in runs]
    rows = []
    found: Iterator[tuple[CheckRule, tuple[Verdict, ...]]]
    for id, case in by_id[0].items():
        twins = [twin for each in by_id if (twin := each.get(id)) and twin.digest == case.digest]
        if len(twins) < len(runs):
            continue
        if same_rules and all(len(t.verdicts) == len(shared) and not t.checks for t in twins):
            found = zip(shared, zip(*(twin.verdicts for twin in twins), strict=True), strict=True)
        else:
            found = _paired_verdicts(runs, twins)
        for rule, verdicts in found:
            one_reference = not rule.needs_reference or len(set(map(_reference, verdicts))) == 1
            if None not in (scores := tuple(map(_score, verdicts))) and one_reference:
                rows.append(_Row(id, rule, verdicts, scores))
    return rows


def _paired_verdicts(
    runs: Sequence[Run], twins: Sequence[CaseResult]
) -> Iterator[tuple[CheckRule, tuple[Verdict, ...]]]:
    by_digest = [
        {rule.digest: verdict for rule, verdict in run.ruled(case)}
        for run, case in zip(runs, twins, strict=True)
    ]
    for rule, _ in runs[0].ruled(twins[0]):
        if all(rule.digest in each for each in by_digest):
            yield rule, tuple(each[rule.digest] for each in by_digest)


def _rank_check(name: str, rows: Sequence[_Row], alpha: float, gaps: Gaps) -> CheckRanking:
    columns = list(zip(*(row.verdicts for row in rows), strict=True))
    scores = tuple(map(mean_score, zip(*(row.scores for row in rows), strict=True)))
    top = max(score.value for score in scores)
    best = next(each for each, score in zip(columns, scores, strict=True) if score.value == top)
    tolerance = mean([row.rule.tolerance for row in rows])

    def place(run: int) -> Place:
        score = scores[run].value
        if round(top - score, 6) > tolerance and _is_lower(columns[run], best, alpha):
            return "worse"
        return "erred" if gaps.erred[run] else "best" if score == top else "tied"

    places = tuple(map(place, range(len(columns))))
    return CheckRanking(name, len(rows), scores, places, is_budget=bool(rows[0].rule.unit))


def _is_lower(column: Sequence[Verdict], best: Sequence[Verdict], alpha: float) -> bool:
    pairs = (
        (high.scores, low.scores)
        for high, low in zip(best, column, strict=True)
        if high.samples or low.samples or high.score != low.score
    )
    strata = [Stratum(high, low) for high, low in pairs if len({*high, *low}) > 1]
    # So small a rate takes many deals to confirm, and the bound spares them in a clear case.
    return tail_bound(strata) <= alpha or permutation.fell(strata, lambda total, _: total, alpha)


def tail_bound(strata: Sequence[Stratum]) -> float:
    """At least the permutation test's p-value: the chance of so large a fall by dealing alone.

    It is Hoeffding's inequality. Each case's term is bounded by the range of its deals, or by
    Serfling's inequality for sampling without replacement, whichever is tighter.
    """
    fall = variance = 0.0
    for before, after, _ in strata:
        pooled, drawn = sorted(before + after), min(len(before), len(after))
        by_range = (sum(pooled[-drawn:]) - sum(pooled[:drawn])) ** 2
        by_draws = drawn * (1 - (drawn - 1) / len(pooled)) * (pooled[-1] - pooled[0]) ** 2
        variance += (1 / len(before) + 1 / len(after)) ** 2 * min(by_range, by_draws) / 4
        fall += sum(before) / len(before) - sum(after) / len(after)
    return math.exp(-(fall**2) / (2 * variance)) if fall > 0 and variance else 1.0


def _contenders(checks: Sequence[CheckRanking], runs: int) -> dict[int, float]:
    """The runs that are worse in no check, each with its mean over those that are no budgets."""
    quality = [check for check in checks if not check.is_budget] or checks
    return {
        run: mean([check.scores[run].value for check in quality]) if checks else 0.0
        for run in range(runs)
        if all(check.places[run] != "worse" for check in checks)
    }


def _place(run: int, contenders: Collection[int], leaders: Collection[int], gaps: Gaps) -> Place:
    if run not in contenders:
        return "worse" if contenders else "mixed"
    return "erred" if gaps.erred[run] else "best" if run in leaders else "tied"


def _answer(places: Sequence[Place], differences: Sequence[DifferingScores], gaps: Gaps) -> Answer:
    if not differences:
        return "cannot tell" if gaps.in_shared_cases else "same"
    if "mixed" in places:
        return "mixed"
    alone = "best" in places and places.count("worse") == len(places) - 1
    return "one is best" if alone else "cannot tell"


def _differences(rows: Sequence[_Row]) -> tuple[DifferingScores, ...]:
    found: dict[str, DifferingScores] = {}
    for row in rows:
        if len(set(row.scores)) > 1:
            known = found.get(row.case) or DifferingScores(row.case, 0.0, {})
            size = round(known.size + (max(row.scores) - min(row.scores)), 6)
            checks = {**known.verdicts, row.rule.name: row.verdicts}
            found[row.case] = DifferingScores(row.case, size, checks)
    return tuple(sorted(found.values(), key=lambda each: (-each.size, each.id)))
