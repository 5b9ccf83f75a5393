"""Two runs side by side, neither of them approved: is one really better than the other?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from digline.core.analysis.budgets import score_budgets_by_cap
from digline.core.analysis.gaps import Gaps, gaps_between
from digline.core.formats.format1 import paired_with
from digline.core.gate import drift
from digline.core.gate.case import CaseComparison, Change, Gate
from digline.core.gate.drift import Drift
from digline.core.gate.suite import FINE, GOT_WORSE, NOT_JUDGED, check_comparable
from digline.core.records.documents import Header, Run

#: Of `run`, beside `other`. mixed: some checks are better and some worse, or the run that scores
#: higher erred where the other did not.
Answer = Literal["better", "worse", "mixed", "same", "cannot tell", "nothing to compare"]


class Diff(Struct, frozen=True):
    """Two runs side by side, tested both ways.

    `checks` has each check's paired test, in which `before` is `other`.

    `moved` lists the verdicts whose score differs, with their case's id, largest change first.
    They are observations, not findings. `unpaired` counts the verdicts of `run` that errored, or
    that have no score in `other`. `cases` pair the verdicts, and their outcomes are the gate's.
    """

    run: Header
    other: Header
    answer: Answer
    checks: tuple[Drift, ...]
    moved: tuple[tuple[str, Change], ...]
    unpaired: int
    cases: tuple[CaseComparison, ...]
    gaps: Gaps

    @property
    def exit_code(self) -> int:
        if self.answer in ("worse", "mixed"):
            return GOT_WORSE
        return NOT_JUDGED if self.answer == "nothing to compare" else FINE


def diff(run: Run, other: Run) -> Diff:
    """Test each check both ways. Equal applications differ in at most `false_alarm` of diffs."""
    check_comparable(run.header, other.header)
    run, other = map(score_budgets_by_cap, (run, paired_with(run, other)))
    gate = Gate(run.header.rules, other)
    cases = [gate.compare_case(case) for case in run.cases.values()]
    pairs = drift.pairs_by_check(cases)
    alpha = min(run.header.rules.false_alarm, other.header.rules.false_alarm) / max(len(pairs), 1)
    checks = tuple(
        drift.measure(name, each, fall=alpha / 2, rise=alpha / 2) for name, each in pairs.items()
    )
    changes = [
        (case.result.id, change)
        for case in cases
        for change in case.changes
        if change.before is None or change.before.score != change.after.score
    ]
    moved = sorted((pair for pair in changes if _size(pair[1])), key=lambda pair: -_size(pair[1]))
    unpaired = sum(change.before is None or change.after.score is None for _, change in changes)
    gaps = gaps_between([run, other])
    answer = _answer(checks, gaps, moved=bool(moved))
    return Diff(
        run.header, other.header, answer, checks, tuple(moved), unpaired, tuple(cases), gaps
    )


def _answer(checks: Sequence[Drift], gaps: Gaps, *, moved: bool) -> Answer:
    if not checks:
        return "nothing to compare"
    found = {check.outcome for check in checks} - {"noise"}
    if not found:
        return "cannot tell" if moved or gaps.in_shared_cases else "same"
    erred, other_erred = gaps.erred
    if found == {"better"} and erred <= other_erred:
        return "better"
    return "worse" if found == {"worse"} and other_erred <= erred else "mixed"


def _size(change: Change) -> float:
    if change.before is None or change.before.score is None or change.after.score is None:
        return 0.0
    return abs(change.after.score - change.before.score)
