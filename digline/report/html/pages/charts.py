"""Figures over a series of runs, laid out in percent so that a chart fits any width."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from digline.core.basics.money import dollars
from digline.queries.page_data import ListedRun
from digline.report.html import labels
from digline.report.html.labels import Label
from digline.report.html.pages.case_history import CaseHistory, Cell

MOST_CHECKS = 20
_PARTIAL = frozenset({"pending", "deselected", "skipped"})


class Figure(NamedTuple):
    """One run's figure. With a `caveat`, it leaves something out."""

    key: str
    value: float | None
    label: Label
    caveat: str | None = None


class Point(NamedTuple):
    """One run's place in a chart."""

    x: float
    y: float
    text: str
    figure: Figure


class Chart(NamedTuple):
    """One figure across runs, ready to be drawn.

    `lines` break where a run has no figure. `baseline` is an x, and `threshold` a y.
    """

    title: str
    points: list[Point]
    lines: list[str]
    top: str
    bottom: str
    baseline: float | None
    threshold: float | None


def suite_charts(
    entries: Sequence[ListedRun], baseline: str | None, most: int = MOST_CHECKS
) -> list[Chart]:
    """Each check's mean score, and the cost, of whole runs. `entries` are newest first."""
    runs = [
        (key, header, header.summary, labels.of_run(header, baseline))
        for key, header, _, _ in reversed(entries)
        if header and header.summary and _PARTIAL.isdisjoint(header.summary.counts)
    ]
    names = dict.fromkeys(name for _, _, summary, _ in reversed(runs) for name in summary.scores)
    charts = []
    for name in list(names)[:most]:
        means = [
            Figure(key, summary.scores.get(name), label, _some(summary.counts.get("error")))
            for key, _, summary, label in runs
        ]
        charts.append(_chart(name, means, labels.score, baseline, ceiling=1))
    costs = [
        Figure(key, totals.cost_usd, label, _some(totals.unpriced, "unpriced"))
        for key, header, _, label in runs
        if (totals := header.totals)
    ]
    charts.append(_chart("cost of a run", costs, dollars, baseline))
    return [chart for chart in charts if chart]


def case_charts(
    entries: Sequence[ListedRun], history: CaseHistory, baseline: str | None
) -> list[Chart]:
    """One case's score under each check. `entries` are newest first."""
    banded = any(entry.case and entry.case.band for entry in entries)
    charts = (
        _chart(
            rule.name,
            [_figure(key, history.cells[key].get(rule.name)) for key, *_ in reversed(entries)],
            labels.score,
            baseline,
            ceiling=1,
            threshold=None if banded or rule.needs_reference else rule.threshold,
        )
        for rule in history.rules[:MOST_CHECKS]
    )
    return [chart for chart in charts if chart]


def _figure(key: str, cell: Cell | None) -> Figure:
    if cell is None:
        return Figure(key, None, labels.COMPARED["deselected"])
    return Figure(key, cell.verdict.score, cell.label, _some(cell.verdict.errors))


def _some(count: int | None, what: str = "errored") -> str | None:
    return f"{count:,} {what}" if count else None


def _chart(
    title: str,
    figures: Sequence[Figure],
    shown: Callable[[float], str],
    baseline: str | None,
    ceiling: float | None = None,
    threshold: float | None = None,
) -> Chart | None:
    """A score's axis spans a tenth at least, so that jitter looks small. A cost's starts at 0."""
    values = [figure.value for figure in figures if figure.value is not None]
    if not values:
        return None
    values += [] if threshold is None else [threshold]
    low, high = 0.0, max(values) or 1.0
    if ceiling:
        high = min(max(max(values), min(values) + 0.1), ceiling)
        low = min(min(values), high - 0.1)

    def x(place: int) -> float:
        return round(100 * place / (len(figures) - 1), 1) if len(figures) > 1 else 50.0

    def y(value: float) -> float:
        return round(100 * (high - value) / (high - low), 1)

    points = [
        None if each.value is None else Point(x(place), y(each.value), shown(each.value), each)
        for place, each in enumerate(figures)
    ]
    stretches = (stretch for there, stretch in groupby(points, bool) if there)
    return Chart(
        title,
        [point for point in points if point],
        [" ".join(f"{p.x:g},{p.y:g}" for p in stretch if p) for stretch in stretches],
        shown(high),
        shown(low),
        next((x(place) for place, each in enumerate(figures) if each.key == baseline), None),
        None if threshold is None else y(threshold),
    )
