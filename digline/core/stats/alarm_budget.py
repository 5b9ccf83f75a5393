"""Divides the false alarms that single verdicts may raise among a baseline's verdicts.

Every verdict has an even part of the budget. The parts of a check that only passes or fails are
pooled, and a verdict's share of the pool is 1 / (M + 1), where M counts that check's mixed verdicts
in the other cases. Its chance of a false alarm is held to its share times its chance of being mixed
(see `fisher.py`). M does not depend on the verdict's own samples, so the expected number of
false alarms is at most pool * E[sum of mixed / number of mixed], which is at most the pool.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from digline.core.records.documents import Verdict

PASS_OR_FAIL = frozenset({0.0, 1.0})


class Allowance(NamedTuple):
    """The false alarms allowed to one verdict.

    `level` is its even part of the budget, and `share` its share of the pool where there is one.
    """

    level: float
    share: float | None = None

    def halved(self) -> Allowance:
        """For each direction of a verdict that is tested both ways."""
        return Allowance(self.level / 2, self.share and self.share / 2)


def even_part(false_alarm: float, verdicts: int) -> float:
    """Half of `false_alarm`, divided among the verdicts. The other half is the whole suite's."""
    return false_alarm / 2 / max(verdicts, 1)


class Allowances:
    """The allowance of each of the `approved` verdicts, of which a case has one a check."""

    def __init__(self, false_alarm: float, approved: Iterable[Verdict]) -> None:
        self._verdicts: Counter[str] = Counter()
        self._mixed: Counter[str] = Counter()
        self._graded: set[str] = set()
        for verdict in approved:
            scores = set(verdict.scores)
            self._verdicts[verdict.check] += 1
            self._mixed[verdict.check] += len(scores) > 1
            if not scores <= PASS_OR_FAIL:
                self._graded.add(verdict.check)
        self._level = even_part(false_alarm, self._verdicts.total())

    def of(self, verdict: Verdict) -> Allowance:
        if verdict.check in self._graded:
            return Allowance(self._level)
        pool = self._level * self._verdicts[verdict.check]
        others = self._mixed[verdict.check] - (len(set(verdict.scores)) > 1)
        return Allowance(self._level, pool / (others + 1))
