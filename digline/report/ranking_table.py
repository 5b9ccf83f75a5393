"""Several runs in one table, in words that the terminal and the viewer share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from digline.core.analysis.ranking import Ranking
from digline.core.basics.money import dollars
from digline.core.basics.words import counted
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
}
_SIGNS = {"best": "*", "tied": "~", "worse": "v"}


def ranking_headline(ranking: Ranking) -> str:
    def letters(place: str) -> list[str]:
        return [LETTERS[at] for at, each in enumerate(ranking.places) if each == place]

    if ranking.answer == "nothing to compare":
        return "The runs share no scored verdict"
    if ranking.answer == "same":
        return "The runs have the same scores"
    if ranking.answer == "mixed":
        return "No run is best: each is worse than another in some check"
    best, *equal = letters("best")
    if ranking.answer == "one is best":
        return f"{best} is best"
    others = ", ".join(sorted(equal + letters("tied")))
    lead = "is among the best" if equal else "scores highest"
    return f"{best} {lead}, and {others} cannot be told from it"


def ranking_caveats(ranking: Ranking) -> Iterator[str]:
    counts = ((LETTERS[at], count) for at, count in enumerate(ranking.left_out) if count)
    if left_out := ", ".join(
        f"{counted(count, 'verdict')} of {letter}" for letter, count in counts
    ):
        yield f"left out, having no score in one of the runs: {left_out}"


def milliseconds(latency_ms: float | None) -> str:
    return "" if latency_ms is None else f"{latency_ms:,.0f} ms"


def ranking_lines(contest: RankedRuns, facts: RankingFacts) -> Iterator[str]:
    """The `contest` adds the runs' notes to the `facts`."""
    yield ranking_headline(contest.ranking)
    checks = [f"{check} ({counted(cases, 'case')})" for check, cases in facts.cases.items()]
    rows = [[letter, *_figures(run)] for letter, run in zip(LETTERS, facts.runs, strict=False)]
    yield from columns(("", *checks, "an answer", "latency", ""), rows)
    yield "* highest, ~ cannot be told from it, v worse; in brackets the 95% interval"
    yield from ranking_caveats(contest.ranking)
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


def _figures(run: RankedRun) -> Sequence[str]:
    cost = "" if run.cost_usd is None else dollars(run.cost_usd)
    place = PLACES[run.place] if run.scores else ""
    return *map(_score, run.scores.values()), cost, milliseconds(run.latency_ms), place


def _score(each: RankedScore) -> str:
    return f"{_SIGNS[each.place]} {each.score:.3f} ({each.low:.2f} to {each.high:.2f})"
