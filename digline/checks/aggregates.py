"""Aggregates, as a suite declares them."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from digline.core.basics import values
from digline.core.basics.refusal import SettingPhrase, UsageError
from digline.core.records.documents import AggregateKind, AggregateRule


@dataclass(frozen=True)
class Aggregate:
    """A figure over all cases. The check means "the system agreed with the case's label".

    :param over: The name of that check.
    :param by_group: Also gives the figure for each group of cases.
    """

    type: ClassVar[AggregateKind]

    over: str
    _: KW_ONLY
    threshold: float
    tolerance: float = 0.0
    name: str | None = None
    by_group: bool = False

    def __post_init__(self) -> None:
        values.name(self.over, self._about("over"))
        values.flag(self.by_group, self._about("by_group"))
        if self.name is not None:
            values.name(self.name, self._about("name"))
        for key in ("threshold", "tolerance"):
            checked = values.ratio(getattr(self, key), self._about(key))
            object.__setattr__(self, key, checked)
        if self.threshold == 0:
            raise UsageError(f"{self._about('threshold')} is 0, so it cannot fail", key="threshold")

    def _about(self, key: str) -> str:
        return SettingPhrase(f"the {key} of {self.type}", key)

    @property
    def label(self) -> str:
        return self.name or self.type

    def rule(self, check_digest: str, former: str | None = None) -> AggregateRule:
        return AggregateRule(
            self.label,
            values.digest([self.type, check_digest]),
            self.type,
            self.over,
            self.threshold,
            self.tolerance,
            self.by_group,
            former=former and values.digest([self.type, former]),
        )


class Precision(Aggregate):
    """Of the cases that the system took as positive, the share that are."""

    type = "precision"


class Recall(Aggregate):
    """Of the positive cases, the share that the system got right."""

    type = "recall"


class Accuracy(Aggregate):
    """Of all labelled cases, the share that the system got right."""

    type = "accuracy"


class F1(Aggregate):
    """The harmonic mean of precision and recall."""

    type = "f1"


class PassRate(Aggregate):
    """The share of answers that pass the check."""

    type = "pass_rate"


class Mean(Aggregate):
    """The check's mean score."""

    type = "mean"
