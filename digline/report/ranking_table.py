"""Several runs in one table, in words that the terminal and the viewer share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from digline.core.analysis.ranking import Ranking
from digline.core.basics.money import dollars
from digline.core.basics.words import counted, listed
from digline.queries.answer_costs import AnswerCosts
from digline.queries.run_choice import RankedRuns
from digline.report.terminal.listings import LABEL_HEADS, columns, label_cells, more
from digline.wire.rankings import RankedRun, RankedScore, RankingFacts

#: What the runs of a table are called, in their order.
LETTERS = ascii_uppercase
PLACES = {
    "best": "best",
    "tied": "cannot be told from the best",
    "worse": "worse",
    "mixed": "better in one check, worse in another",
    "erred": "erred, so its scores leave cases out",
}
_SIGNS = {"best": "*", "tied": "~", "worse": "v", "erred": "!"}


def ranking_headline(ranking: Ranking) -> str:
    """The answer, and which runs erred."""
    counts = ((LETTERS[at], len(cases)) for at, cases in enumerate(ranking.gaps.erred) if cases)
    erred = listed((f"{letter} erred on {counted(count, 'case')}" for letter, count in counts), 3)
    return _answer_phrase(ranking) + (f"; {erred}" if erred else "")


def _answer_phrase(ranking: Ranking) -> str:
    def letters(*places: str) -> list[str]:
        return [LETTERS[at] for at, each in enumerate(ranking.places) if each in places]

    if ranking.answer == "nothing to compare":
        return "The runs share no scored verdict"
    if ranking.answer == "same":
        return "The runs have the same scores"
    if ranking.answer == "mixed":
        return "No run is best: each is worse than another in some check"
    if not ranking.differences:
        return "No score differs in what can be compared"
    if not letters("best"):
        leader = LETTERS[ranking.leaders[0]]
        return f"No run is plainly best: {leader} scores highest, but only where it has scores"
    best = letters("best")[0]
    if ranking.answer == "one is best":
        return f"{best} is best"
    others = ", ".join(each for each in letters("best", "tied", "erred") if each != best)
    lead = "is among the best" if len(ranking.leaders) > 1 else "scores highest"
    return f"{best} {lead}, and {others} cannot be told from it"


def ranking_caveats(contest: RankedRuns) -> Iterator[str]:
    """What the table leaves out, and why."""
    ranking = contest.ranking
    yield from contest.passed_over
    yield from ranking.notes(LETTERS[: len(ranking.runs)])
    alike = len(set(ranking.left_out)) == 1
    counts = (
        [("each", ranking.left_out[0])] if alike else zip(LETTERS, ranking.left_out, strict=False)
    )
    if left_out := ", ".join(f"{counted(n, 'verdict')} of {name}" for name, n in counts if n):
        yield f"left out, having no score in one of the runs: {left_out}"
    if budgets := [check.check for check in ranking.checks if check.is_budget]:
        yield f"a budget's score is the share of answers that met it: {listed(budgets)}"


def answer_cost_phrase(costs: AnswerCosts) -> str:
    """As in "$0.0010" or "$0.0010, 1 unpriced". It is empty when no answer has a price."""
    if costs.priced_usd is None:
        return ""
    return dollars(costs.priced_usd) + (f", {costs.unpriced:,} unpriced" if costs.unpriced else "")


def milliseconds(latency_ms: float | None) -> str:
    return "" if latency_ms is None else f"{latency_ms:,.0f} ms"


def ranking_lines(contest: RankedRuns, facts: RankingFacts) -> Iterator[str]:
    """The `contest` adds the runs' notes to the `facts`."""
    yield ranking_headline(contest.ranking)
    checks = [f"{check} ({counted(cases, 'case')})" for check, cases in facts.cases.items()]
    rows = [
        [letter, *_figures(run, each.costs)]
        for letter, run, each in zip(LETTERS, facts.runs, contest.contenders, strict=False)
    ]
    yield from columns(("", *checks, "erred on", "an answer", "latency", ""), rows)
    erred = ", ! erred" if any(run.errors for run in facts.runs) else ""
    yield f"* highest, ~ cannot be told from it, v worse{erred}; in brackets the 95% interval"
    yield from ranking_caveats(contest)
    yield ""
    notes = {each.run.header.key: each.label.note or "" for each in contest.contenders}
    rows = [
        [
            letter,
            run.key,
            "baseline" if run.is_baseline else "",
            run.suite,
            *label_cells(run, notes),
        ]
        for letter, run in zip(LETTERS, facts.runs, strict=False)
    ]
    yield from columns(("", "run", "", "suite", *LABEL_HEADS), rows)
    if facts.differing:
        yield ""
    cases = [
        [case.id, check, *(f"{score:.3g}" for score in scores)]
        for case in facts.differing
        for check, scores in case.scores.items()
    ]
    yield from columns(("case", "check", *LETTERS[: len(facts.runs)]), cases)
    yield from more(facts.next_offset, facts.total_differing)


def _figures(run: RankedRun, costs: AnswerCosts) -> Sequence[str]:
    errors, cost = counted(run.errors, "case") if run.errors else "", answer_cost_phrase(costs)
    place = PLACES[run.place] if run.scores else ""
    return *map(_score, run.scores.values()), errors, cost, milliseconds(run.latency_ms), place


def _score(each: RankedScore) -> str:
    return f"{_SIGNS[each.place]} {each.score:.3f} ({each.low:.2f} to {each.high:.2f})"
