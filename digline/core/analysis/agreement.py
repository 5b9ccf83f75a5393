"""How well a check's scores agree with a person's marks of right and wrong."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from digline.core.basics.words import counted
from digline.core.stats import intervals
from digline.core.stats.intervals import Estimate

#: With fewer marks of a kind, a perfect result still leaves room for missing one in six.
ENOUGH_OF_A_KIND = 20


class ScoredMark(NamedTuple):
    """Whether a person called an answer right, and the score that the check gave it.

    It has a `threshold` where checks of single cases, with one name, differ in that.
    """

    right: bool
    score: float
    threshold: float | None = None


class Confusion(NamedTuple):
    """The confusion matrix. A wrong answer that fails is `caught`, and one that passes `missed`."""

    caught: int
    missed: int
    passed: int
    rejected: int

    @property
    def wrong(self) -> int:
        return self.caught + self.missed

    @property
    def right(self) -> int:
        return self.passed + self.rejected

    @property
    def total(self) -> int:
        return self.wrong + self.right

    @property
    def share_caught(self) -> Estimate | None:
        return intervals.share(self.caught, self.wrong) if self.wrong else None

    @property
    def share_passed(self) -> Estimate | None:
        return intervals.share(self.passed, self.right) if self.right else None

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa: 1 is full agreement, and 0 that of chance. It needs both kinds of mark."""
        if not (self.wrong and self.right):
            return None
        fails, passes = self.caught + self.rejected, self.missed + self.passed
        by_chance = self.wrong * fails + self.right * passes
        agreeing = self.total * (self.caught + self.passed)
        return (agreeing - by_chance) / (self.total**2 - by_chance)


class Agreement(NamedTuple):
    """The matrix at a check's `threshold`, and at the threshold with the highest kappa.

    There is no `threshold` when the marks have several.
    """

    threshold: float | None
    confusion: Confusion
    best_threshold: float
    at_best: Confusion

    @property
    def cautions(self) -> list[str]:
        """Why these figures say little."""
        return list(_cautions(self.confusion))


def agreement(marks: Sequence[ScoredMark], threshold: float) -> Agreement:
    """Of thresholds that agree equally well, the best is the nearest to `threshold`."""
    # Every other threshold splits the marks as one of these does. A check refuses one of 0.
    candidates = {threshold, 1.0, *(mark.score for mark in marks if mark.score)}
    right = sorted(mark.score for mark in marks if mark.right)
    wrong = sorted(mark.score for mark in marks if not mark.right)
    matrices = {}
    for each in sorted(candidates):
        caught, rejected = bisect_left(wrong, each), bisect_left(right, each)
        matrices[each] = Confusion(caught, len(wrong) - caught, len(right) - rejected, rejected)
    best = max(matrices, key=lambda each: (matrices[each].kappa or 0, -abs(each - threshold)))
    if all(mark.threshold in (None, threshold) for mark in marks):
        return Agreement(threshold, matrices[threshold], best, matrices[best])
    seen = Counter((mark.right, mark.score >= (mark.threshold or threshold)) for mark in marks)
    own = Confusion(seen[False, False], seen[False, True], seen[True, True], seen[True, False])
    return Agreement(None, own, best, matrices[best])


def _cautions(matrix: Confusion) -> Iterator[str]:
    if not matrix.total:
        yield "no marked answer has a score"
    elif not matrix.wrong:
        yield "every mark is right, so nothing shows whether a wrong answer is caught"
    elif not matrix.right:
        yield "every mark is wrong, so nothing shows whether a right answer passes"
    kinds = (("right", matrix.right), ("wrong", matrix.wrong))
    if few := [counted(n, f"{kind} answer") for kind, n in kinds if 0 < n < ENOUGH_OF_A_KIND]:
        yield f"too few marks, {' and '.join(few)}: mark at least {ENOUGH_OF_A_KIND} of each kind"
