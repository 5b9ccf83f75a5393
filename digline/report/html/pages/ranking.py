"""Several runs, arranged for a page: a plot of score against cost, and answers side by side."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

from digline.core.analysis.ranking import CheckRanking, DifferingScores
from digline.core.records.documents import CaseInput
from digline.core.records.samples.sample_choice import approved_to_show, sample_to_show
from digline.queries.answer_costs import AnswerCosts
from digline.queries.run_choice import RankedRunData, RankedRuns
from digline.report.html.case.turns import ComparedAnswers, pair_responses
from digline.report.html.labels import Label
from digline.report.ranking_table import LETTERS, PLACES

PLACE_LABELS = {
    "best": Label("good", "★", PLACES["best"]),
    "tied": Label("info", "≈", PLACES["tied"]),
    "worse": Label("bad", "▼", PLACES["worse"]),
    "mixed": Label("warn", "⇅", PLACES["mixed"]),
    "erred": Label("warn", "!", PLACES["erred"]),
}
_ROOM = 900
#: The share of a plot's width that sets the runs which cost nothing apart, and its most ticks.
_FREE_WIDTH, _MOST_TICKS = 22, 4


class Dot(NamedTuple):
    """The runs at one spot of a plot, in percent of it, with the ends of a score's interval.

    The cost of a `partial` one leaves out answers that have no price.
    """

    letters: str
    x: float
    y: float
    low: float
    high: float
    label: Label
    partial: bool


class Plot(NamedTuple):
    """One check's scores against cost, with the ends of one axis and the `ticks` of the other."""

    check: str
    dots: list[Dot]
    top: float
    bottom: float
    ticks: list[tuple[float, str]]


class SideBySide(NamedTuple):
    """A case with a column for each run. Answers are marked against that of the `highest`.

    A run that is not here, or is projected, has no answer.
    """

    difference: DifferingScores
    given: CaseInput | None
    highest: int
    columns: list[ComparedAnswers | None]


def plots(contest: RankedRuns) -> list[Plot]:
    """One a check, of the runs that have a price for some answer. A budget is not plotted."""
    costs = [each.costs for each in contest.contenders]
    known = [each.priced_usd for each in costs if each.priced_usd is not None]
    checks = (check for check in contest.ranking.checks if known and not check.is_budget)
    return [_plot(check, costs, *_cost_axis(known)) for check in checks]


def unplotted(contest: RankedRuns) -> list[str]:
    """The letters of the runs that have no price at all."""
    lettered = zip(LETTERS, contest.contenders, strict=False)
    return [letter for letter, each in lettered if each.costs.priced_usd is None]


def _cost_axis(costs: Sequence[float]) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """A logarithmic axis over whole powers of ten: a cost's place on it, and its ticks."""
    powers = [round(math.log10(cost), 6) for cost in costs if cost]
    low = math.floor(min(powers, default=0))
    high = max(math.ceil(max(powers, default=0)), low + 1)
    start = _FREE_WIDTH if 0 in costs else 0

    def place(cost: float) -> float:
        share = (math.log10(cost) - low) / (high - low) if cost else None
        return 0.0 if share is None else round(start + (100 - start) * share, 1)

    step = math.ceil((high - low + 1) / _MOST_TICKS)
    marked = [10.0**power for power in range(low, high + 1, step) if powers]
    ticks = [(place(cost), f"${cost:,.{max(-round(math.log10(cost)), 0)}f}") for cost in marked]
    return place, [(0.0, "free"), *ticks] if start else ticks


def _plot(
    check: CheckRanking,
    costs: Sequence[AnswerCosts],
    place: Callable[[float], float],
    ticks: list[tuple[float, str]],
) -> Plot:
    """The axis of scores spans a tenth at least."""
    priced = {at: each.priced_usd for at, each in enumerate(costs) if each.priced_usd is not None}
    bottom = min(min(check.scores[column].low for column in priced), 0.9)
    top = max(max(check.scores[column].high for column in priced), bottom + 0.1)
    dots: dict[tuple[float, float], Dot] = {}
    for column, cost in priced.items():
        x = place(cost)
        y, low, high = (
            round(100 * (top - each) / (top - bottom), 1) for each in check.scores[column]
        )
        letters = f"{dots[x, y].letters} {LETTERS[column]}" if (x, y) in dots else LETTERS[column]
        label = PLACE_LABELS[check.places[column]]
        dots[x, y] = Dot(letters, x, y, low, high, label, bool(costs[column].unpriced))
    return Plot(check.check, list(dots.values()), top, bottom, ticks)


def column_titles(contenders: Sequence[RankedRunData]) -> list[str]:
    """What tells each run from the others: its variant, its model and its note, or else its key."""
    every = [
        (each.data.suite.partition("[")[2].removesuffix("]"), each.label.model, each.label.note)
        for each in contenders
    ]
    telling = [len(set(values)) > 1 for values in zip(*every, strict=True)]
    titles = [" · ".join(dict.fromkeys(filter(None, compress(parts, telling)))) for parts in every]
    return [title or each.run.header.key for title, each in zip(titles, contenders, strict=True)]


def side_by_side(contenders: Sequence[RankedRunData], difference: DifferingScores) -> SideBySide:
    """A run with the highest scores on the case shows its best answer, and any other its worst."""
    totals = [
        sum(verdict.score or 0 for verdict in verdicts)
        for verdicts in zip(*difference.verdicts.values(), strict=True)
    ]
    every = [each.answers.samples(difference.id, requests=()) for each in contenders]
    shown = [
        approved_to_show(each)
        if total == max(totals)
        else sample_to_show(each, difference.verdicts)
        for each, total in zip(every, totals, strict=True)
    ]
    highest = totals.index(max(totals))
    given = next((sample.given for samples in every for sample in samples if sample.given), None)
    responses = [sample.response if sample else None for sample in shown]
    columns = [
        pair_responses(responses[highest], each, _ROOM)
        if each and each.output is not None
        else None
        for each in responses
    ]
    return SideBySide(difference, given, highest, columns)
