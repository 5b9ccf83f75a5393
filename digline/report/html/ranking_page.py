"""Several runs, arranged for a page: a plot of score against cost, and answers side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from digline.core.analysis.ranking import CheckRanking, DifferingScores
from digline.core.basics.money import dollars
from digline.core.records.documents import CaseInput, Sample
from digline.core.records.response import Response
from digline.core.records.sample_choice import approved_to_show, sample_to_show
from digline.queries.run_choice import RankedRunData, RankedRuns
from digline.report.html.labels import Label
from digline.report.html.word_diff import MarkedText, fold_text, word_diff
from digline.report.phrases import as_text
from digline.report.ranking_table import LETTERS, PLACES

PLACE_LABELS = {
    "best": Label("good", "★", PLACES["best"]),
    "tied": Label("info", "≈", PLACES["tied"]),
    "worse": Label("bad", "▼", PLACES["worse"]),
    "mixed": Label("warn", "⇅", PLACES["mixed"]),
}
_ROOM = 900


class Dot(NamedTuple):
    """The runs at one spot of a plot, in percent of it, with the ends of a score's interval."""

    letters: str
    x: float
    y: float
    low: float
    high: float
    label: Label


class Plot(NamedTuple):
    """One check's scores against cost, with the figures at the ends of the axes."""

    check: str
    dots: list[Dot]
    top: float
    bottom: float
    dearest: str


class Column(NamedTuple):
    """One run's answer to a case. A run that is not here, or is projected, has none."""

    response: Response | None = None
    answer: MarkedText | None = None


class SideBySide(NamedTuple):
    """A case with a column for each run. Answers are marked against that of the `highest`."""

    difference: DifferingScores
    given: CaseInput | None
    highest: int
    columns: list[Column]


def plots(contest: RankedRuns) -> list[Plot]:
    """One a check, of the runs whose cost is known."""
    costs = [each.costs.cost_usd for each in contest.contenders]
    known = {column: cost for column, cost in enumerate(costs) if cost is not None}
    return [_plot(check, known) for check in contest.ranking.checks] if known else []


def _plot(check: CheckRanking, costs: dict[int, float]) -> Plot:
    """The axis of cost starts at 0. That of scores spans a tenth at least."""
    dearest = max(costs.values()) or 1.0
    bottom = min(min(check.scores[column].low for column in costs), 0.9)
    top = max(max(check.scores[column].high for column in costs), bottom + 0.1)
    dots: dict[tuple[float, float], Dot] = {}
    for column, cost in costs.items():
        x = round(100 * cost / dearest, 1)
        y, low, high = (
            round(100 * (top - each) / (top - bottom), 1) for each in check.scores[column]
        )
        letters = f"{dots[x, y].letters} {LETTERS[column]}" if (x, y) in dots else LETTERS[column]
        dots[x, y] = Dot(letters, x, y, low, high, PLACE_LABELS[check.places[column]])
    return Plot(check.check, list(dots.values()), top, bottom, dollars(dearest))


def side_by_side(contenders: Sequence[RankedRunData], difference: DifferingScores) -> SideBySide:
    """A run with the highest scores on the case shows its best answer, and any other its worst."""
    totals = [
        sum(verdict.score or 0 for verdict in verdicts)
        for verdicts in zip(*difference.verdicts.values(), strict=True)
    ]
    every = [each.answers.samples(difference.id) for each in contenders]
    shown = [
        approved_to_show(each)
        if total == max(totals)
        else sample_to_show(each, difference.verdicts)
        for each, total in zip(every, totals, strict=True)
    ]
    highest = totals.index(max(totals))
    given = next((sample.given for samples in every for sample in samples if sample.given), None)
    reference = _text(shown[highest])
    return SideBySide(difference, given, highest, [_column(each, reference) for each in shown])


def _text(sample: Sample | None) -> str | None:
    output = sample.response.output if sample and sample.response else None
    return None if output is None else as_text(output)


def _column(sample: Sample | None, reference: str | None) -> Column:
    if sample is None or (text := _text(sample)) is None:
        return Column()
    answer = fold_text(text, _ROOM) if reference is None else word_diff(reference, text, _ROOM)[1]
    return Column(sample.response, answer)
