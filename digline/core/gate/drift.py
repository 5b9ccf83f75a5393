"""Whether a check slipped, or rose, across many cases."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from digline.core.basics.words import counted, listed
from digline.core.gate.case import CaseComparison, Change
from digline.core.records.documents import CaseResult
from digline.core.records.verdicts import mean
from digline.core.stats import permutation
from digline.core.stats.intervals import t_quantile
from digline.core.stats.permutation import Stratum

# A group is named when it has most of a move, and its cases moved this many times the others.
_GROUP_STANDS_OUT = 3


class Drift(Struct, frozen=True):
    """A check's mean over the `cases` that both runs share.

    `low` and `high` bound `after - before` at about 95%. `moved` has the cases that moved the same
    way, with their change, from the largest. `group` is the one that most of the move lies in.
    """

    check: str
    outcome: Literal["worse", "better", "noise"]
    cases: int
    before: float
    after: float
    low: float | None
    high: float | None
    moved: tuple[tuple[str, float], ...]
    group: str | None = None


class VerdictPair(Struct, frozen=True, gc=False):
    """A verdict that has a score in both runs, and its case."""

    case: CaseResult
    change: Change

    @property
    def move(self) -> float:
        before, after = self.change.before, self.change.after
        return round((after.score or 0.0) - (before.score or 0.0), 6) if before else 0.0


def steady_checks(cases: Iterable[CaseComparison]) -> set[str]:
    """The checks that have paired verdicts, of which every one scores exactly as it did.

    Those verdicts are no draws, and stay out of the check's tests. Once one differs, all enter:
    leaving out only the equal ones would pick the rest for having moved.
    """
    steady: dict[str, bool] = {}
    for case in cases:
        for change in case.changes:
            if (change.after.replies or change.after.replayed) and change.paired:
                name = change.rule.name
                steady[name] = steady.get(name, True) and change.as_before
    return {name for name, is_steady in steady.items() if is_steady}


def pairs_by_check(cases: Sequence[CaseComparison]) -> dict[str, list[VerdictPair]]:
    """The verdicts that enter each check's tests."""
    steady = steady_checks(cases)
    pairs: dict[str, list[VerdictPair]] = {}
    for case in cases:
        if not case.result.canary and not case.result.band:
            for change in case.changes:
                if change.rule.name in steady and change.paired:
                    continue
                if change.before and change.after.score is not None:
                    pairs.setdefault(change.rule.name, []).append(VerdictPair(case.result, change))
    return pairs


def slips(by_check: dict[str, list[VerdictPair]], alpha: float) -> Iterator[Drift]:
    """Test each check for a fall that no single case accounts for."""
    for check, pairs in by_check.items():
        # A verdict that is known to be worse, or one lone suspect, is not everything slipping.
        aside = {"worse"}
        if sum(pair.move < 0 for pair in pairs) == 1:
            aside.add("unconfirmed")
        if rest := [pair for pair in pairs if pair.change.outcome not in aside]:
            yield measure(check, rest, fall=alpha)


def measure(check: str, pairs: Sequence[VerdictPair], *, fall: float = 0, rise: float = 0) -> Drift:
    """Test one check's planned samples.

    :param fall: The false-alarm rate at which a fall is tested. At 0 it is not tested.
    :param rise: The same for a rise.
    """
    changes = [pair.change for pair in pairs]
    sides = [(change.before, change.after) for change in changes if change.before]
    old, new = [a.score or 0.0 for a, _ in sides], [b.score or 0.0 for _, b in sides]
    moves = [0.0 if a == b else round(b - a, 6) for a, b in zip(old, new, strict=True)]
    shift = mean(moves)
    rising = shift > 0
    # A case with one score, the same on both sides, is the same in every deal.
    varied = (
        (a.scores, b.scores) for a, b in sides if a.samples or b.samples or a.score != b.score
    )
    strata = [Stratum(b, a) if rising else Stratum(a, b) for a, b in varied]
    alpha = rise if rising else fall
    real = (
        alpha > 0
        and abs(shift) > mean([change.rule.tolerance for change in changes])
        and permutation.fell(strata, lambda total, _: total, alpha)
    )
    margin = None
    if len(moves) > 1:
        variance = math.fsum((move - shift) ** 2 for move in moves) / (len(moves) - 1)
        margin = t_quantile(len(moves) - 1) * math.sqrt(variance / len(moves))
    along = [(p.case.id, m) for p, m in zip(pairs, moves, strict=True) if m and (m > 0) == rising]
    return Drift(
        check,
        ("better" if rising else "worse") if real else "noise",
        len(pairs),
        mean(old),
        mean(new),
        None if margin is None else round(max(shift - margin, -1), 6),
        None if margin is None else round(min(shift + margin, 1), 6),
        tuple(sorted(along, key=lambda item: (-abs(item[1]), item[0]))),
        _main_group(pairs, moves) if shift else None,
    )


def _main_group(pairs: Sequence[VerdictPair], moves: Sequence[float]) -> str | None:
    whole = math.fsum(moves)
    shares: dict[str, list[float]] = {}
    for pair, move in zip(pairs, moves, strict=True):
        if pair.case.group is not None:
            shares.setdefault(pair.case.group, []).append(move / whole)
    totals = {group: round(math.fsum(each), 6) for group, each in shares.items()}
    most = max(totals.values(), default=0)
    largest = [group for group, total in totals.items() if total == most]
    if most <= 0.5 or len(largest) > 1:
        return None
    inside = len(shares[largest[0]])
    outside = len(pairs) - inside
    stands_out = outside and most / inside >= _GROUP_STANDS_OUT * (1 - most) / outside
    return largest[0] if stands_out else None


def drift_sentence(drift: Drift) -> str:
    """As in "contains fell 4.8 points over 100 cases (2.9 to 6.7); most in refund, parcel"."""
    cases = counted(drift.cases, "case")
    if drift.after == drift.before:
        return f"{drift.check} is level over {cases}"
    sign = -100 if drift.after < drift.before else 100
    size = f"{'fell' if sign < 0 else 'rose'} {sign * (drift.after - drift.before):.1f} points"
    sentence = f"{drift.check} {size} over {cases}"
    # An interval around zero would seem to contradict the sentence.
    if drift.low is not None and drift.high is not None and drift.low * drift.high >= 0:
        low, high = sorted((sign * drift.low + 0.0, sign * drift.high + 0.0))
        sentence += f" ({low:.1f} to {high:.1f})"
    if drift.group is not None:
        sentence += f", mostly in group {drift.group}"
    return f"{sentence}; most in {listed((id for id, _ in drift.moved), 3)}"
