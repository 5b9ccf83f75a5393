"""Folds samples into verdicts, and into what a run spent."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

from digline.core.basics.refusal import Failure
from digline.core.records.documents import (
    CheckRule,
    Grade,
    Rules,
    Sample,
    Status,
    Totals,
    UserCalls,
    Verdict,
)
from digline.core.records.model_calls import (
    Bill,
    CallCounts,
    ModelCall,
    is_billed,
    paid_share,
    with_calls,
)
from digline.core.records.response import Settings, Usage, known_settings
from digline.core.records.settings.varying import shared_settings


def mean(numbers: Sequence[float]) -> float:
    """The mean, rounded as every score is."""
    return round(math.fsum(numbers) / len(numbers), 6)


def status_of(score: float, threshold: float) -> Status:
    return "pass" if score >= threshold else "fail"


def fold(
    rule: CheckRule,
    grades: Sequence[Grade | None],
    min_agreement: float | None = None,
    band: tuple[float, float] | None = None,
) -> Verdict:
    """The verdict on the planned samples of a case. None stands for a sample with no answer."""
    scores = [g.score for g in grades if g is not None and g.score is not None]
    errors = len(grades) - len(scores)
    kept = tuple(scores) if len(grades) > 1 else ()
    if not scores or (errors and min_agreement is None):
        cause = next((g.failure for g in grades if g is not None and g.failure), None)
        return Verdict(rule.name, "error", samples=kept, errors=errors, failure=cause)
    if min_agreement is not None:
        passes = sum(score >= rule.threshold for score in scores)
        agreeing = max(passes, len(scores) - passes)
        if round(agreeing / len(grades), 6) < min_agreement:
            split = Failure(f"only {agreeing} of {len(grades)} samples agree, under min_agreement")
            return Verdict(rule.name, "error", samples=kept, errors=errors, failure=split)
    score = mean(scores)
    if band:
        status: Status = "pass" if band[0] <= score <= band[1] else "fail"
    else:
        status = status_of(min(scores) if rule.strict else score, rule.threshold)
    measured = [g.measured for g in grades if g is not None and g.measured is not None]
    return Verdict(
        rule.name,
        status,
        score,
        samples=kept,
        errors=errors,
        measured=round(math.fsum(measured) / len(measured), 10) if measured else None,
        metrics=_metrics(grades),
        reference=next(g.reference for g in grades if g is not None)
        if rule.needs_reference
        else None,
    )


def verdict_of_one(rule: CheckRule, grade: Grade) -> Verdict:
    """What `fold` gives for a case's only sample, when that has a score and no band to lie in."""
    return Verdict(
        rule.name,
        status_of(grade.score or 0.0, rule.threshold),
        grade.score,
        measured=None if grade.measured is None else round(grade.measured, 10),
        metrics=_metrics([grade]) if grade.metadata else None,
        declined=(0,) if grade.declined else (),
        reference=grade.reference,
    )


def forgiven_errors(rules: Rules) -> int:
    """How many of a case's planned samples may error. As many of its confirmation may."""
    if rules.min_agreement is None:
        return 0
    return int(round(rules.samples * (1 - rules.min_agreement), 3))


def confirmation_scores(grades: Iterable[Grade | None], forgiven: int) -> Iterator[float]:
    """The scores of the samples that were drawn to confirm, up to one error too many."""
    for grade in grades:
        if grade is not None and grade.score is not None:
            yield grade.score
        elif (forgiven := forgiven - 1) < 0:
            return


def _metrics(grades: Sequence[Grade | None]) -> dict[str, float | bool] | None:
    seen: dict[str, list[float]] = {}
    for grade in grades:
        if grade is not None and grade.metadata:
            for key, value in grade.metadata.items():
                if isinstance(value, int | float) and abs(value) < 1e300:
                    seen.setdefault(key, []).append(value)
    if not seen:
        return None
    return {key: got[0] if len(set(got)) == 1 else mean(got) for key, got in seen.items()}


class Tally:
    """Adds up the cost, the tokens and the settings of samples as they go by."""

    def __init__(self) -> None:
        self._calls = 0
        self._unpriced = 0
        self._redrawn = 0
        self._cost: float | None = None
        self._usage: Usage | None = None
        self._model_calls: CallCounts | None = None
        self._last_config: object = None
        self._settings: dict[str, set[str | int | float | bool | None]] = {}

    def add(self, sample: Sample) -> None:
        self._calls += sample.turns or sample.called
        self._redrawn += sample.redrawn and not sample.stale
        if sample.user:
            self._calls += sample.user.count
            self._spend_if_billed(sample.user)
        if response := sample.response:
            if sample.called:
                self._spend(Bill(response.cost_usd, response.usage), sample.model_calls)
            if response.config and response.config != self._last_config:
                self._note_settings(known_settings(response.config))
                self._last_config = response.config
        elif sample.called:
            self._spend_if_billed(sample)
        for grade in sample.grades:
            self._spend_if_billed(grade)

    def _note_settings(self, settings: Settings) -> None:
        """None stands for an answer that lacks a setting which another has."""
        for key in self._settings.keys() | settings.keys():
            earlier: set[str | int | float | bool | None] = {None} if self._last_config else set()
            self._settings.setdefault(key, earlier).add(settings.get(key))

    def _spend_if_billed(self, step: Sample | Grade | UserCalls) -> None:
        if step.cost_usd is not None or step.usage is not None or step.model_calls:
            stated = Bill(step.cost_usd, step.usage)
            billed = is_billed(stated, step.model_calls)
            self._spend(stated if billed else Bill(0.0), step.model_calls)

    def _spend(self, stated: Bill, calls: Sequence[ModelCall]) -> None:
        """What was replayed was not paid for this time."""
        cost, usage = paid_share(stated, calls) if calls else stated
        if calls:
            self._model_calls = with_calls(self._model_calls or CallCounts(), stated, calls)
        self._unpriced += cost is None
        if cost is not None:
            self._cost = (self._cost or 0.0) + cost
        if usage is not None:
            self._usage = usage if self._usage is None else self._usage + usage

    @property
    def totals(self) -> Totals:
        cost = None if self._cost is None else round(self._cost, 9)
        return Totals(
            self._calls, self._unpriced, cost, self._usage, self._model_calls, redrawn=self._redrawn
        )

    @property
    def settings(self) -> Settings | None:
        """The target's settings, without the values of one that varied."""
        return shared_settings(self._settings) or None
