"""What an answer of a run cost and how long it took, on average."""

from __future__ import annotations

import statistics
from collections.abc import Collection, Iterable
from typing import NamedTuple

from digline.core.documents import Sample
from digline.store.run_file import RunFile


class AnswerCosts(NamedTuple):
    """The target's own figures, without judging. Each is None unless every answer reported it."""

    cost_usd: float | None = None
    latency_ms: float | None = None


def answer_costs(file: RunFile, case_ids: Collection[str]) -> AnswerCosts:
    """Over the planned answers to these cases."""
    answers: dict[tuple[str, int], AnswerCosts] = {}
    for _, record in file.records():
        if not isinstance(record, Sample) or record.confirming or record.case not in case_ids:
            continue
        if response := record.response:
            answers[record.case, record.index] = AnswerCosts(response.cost_usd, response.latency_ms)
    return AnswerCosts(*map(_mean, zip(*answers.values(), strict=True)))


def _mean(figures: Iterable[float | None]) -> float | None:
    every = list(figures)
    known = [figure for figure in every if figure is not None]
    return round(statistics.fmean(known), 9) if len(known) == len(every) else None
