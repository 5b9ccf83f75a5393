"""What a change approves: its baseline beside the one of the branch that it will be merged into."""

from __future__ import annotations

from collections.abc import Sized

from msgspec import Struct
from msgspec.structs import replace

from digline.core.basics.words import listed
from digline.core.gate.aggregates import with_aggregates
from digline.core.gate.case import CaseComparison, Change, Gate
from digline.core.gate.outcomes import Outcome
from digline.core.gate.rule_changes import rule_changes
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.renewal import has_other_reference
from digline.core.records.documents import CaseResult, CheckRule, Run
from digline.core.stats.rank_sum import rank_p

#: No more samples can be drawn for a baseline, and a review fails nothing. So a move is noise only
#: when it is smaller than `_LARGE`, and chance gives one like it more often than `_CHANCE`.
_LARGE, _CHANCE = 0.5, 0.05
_MOVES: tuple[Outcome, ...] = ("worse", "better", "noise")


class Review(Struct, frozen=True):
    """The baseline that is `approved` now, beside the `base` one that git has in `commit`.

    :param ref: The base branch, as it was typed.
    :param moved: The cases that are worse, better or within noise, with the verdicts that moved.
    :param slipped: Sentences on checks and aggregates that fell over the whole suite.
    :param loosened: Sentences on the rules that needed a promotion.
    """

    ref: str
    commit: str
    base: Run | None
    approved: Run | None
    moved: tuple[CaseComparison, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    slipped: tuple[str, ...] = ()
    loosened: tuple[str, ...] = ()

    def cases(self, outcome: Outcome) -> list[CaseComparison]:
        return [case for case in self.moved if case.outcome == outcome]

    @property
    def named(self) -> dict[str, tuple[str, ...]]:
        return {"added": self.added, "removed": self.removed, "suspended": self.suspended}

    @property
    def added_failing(self) -> tuple[str, ...]:
        """The added cases that are approved as known failures."""
        now = self.approved.cases if self.approved else {}
        return tuple(id for id in self.added if any(v.status == "fail" for v in now[id].verdicts))

    @property
    def edited(self) -> tuple[str, ...]:
        then, now = (each.cases if each else {} for each in (self.base, self.approved))
        return tuple(id for id in now if id in then and now[id].digest != then[id].digest)

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases of each kind that occurs."""
        moved = {outcome: self.cases(outcome) for outcome in _MOVES}
        kinds: list[tuple[str, Sized]] = [*moved.items(), *self.named.items()]
        return {kind: len(cases) for kind, cases in kinds if cases}

    @property
    def regresses(self) -> bool:
        return bool(self.cases("worse") or self.slipped)

    @property
    def guards_less(self) -> bool:
        return bool(self.removed or self.suspended or self.loosened)


def review(ref: str, commit: str, base: Run | None, approved: Run | None, run: Run) -> Review:
    """`run` lends its labels, which no baseline has, to the aggregates."""
    then, now = (each.cases if each else {} for each in (base, approved))
    added, removed = (
        tuple(sorted(now.keys() - then.keys())),
        tuple(sorted(then.keys() - now.keys())),
    )
    found = Review(ref, commit, base, approved, added=added, removed=removed)
    if base is None or approved is None:
        return found
    if base.header.key_check != approved.header.key_check:
        return replace(found, loosened=("DIGLINE_KEY changed, so no verdict can be compared",))
    suspended = tuple(
        id for id in now if id in then and now[id].state == "suspended" and then[id].verdicts
    )
    staying = {id: case for id, case in then.items() if id in now and id not in suspended}
    loosened = rule_changes(approved, Run(base.header, staying))
    # An edit does not hide a drop here: a person should see the scores beside each other.
    paired = {id: replace(c, digest=then[id].digest) if id in then else c for id, c in now.items()}
    gate = Gate(approved.header.rules, base)
    moved = (_moved(gate.compare_case(case), base) for case in paired.values())
    renewed = [id for id in now if has_other_reference(base, approved, id)]
    references = [f"the reference answer was replaced in {listed(renewed)}"] if renewed else []
    whole = compare(_as_run(with_aggregates(approved, run), run), base)
    return replace(
        found,
        moved=tuple(case for case in moved if case.changes),
        suspended=suspended,
        slipped=tuple(f.sentence for f in whole.findings if f.kind in ("drift", "aggregate")),
        loosened=(*(change.sentence for change in loosened if change.needs_promotion), *references),
    )


def _as_run(baseline: Run, run: Run) -> Run:
    """`baseline` with the labels of `run`. Nothing pairs, so that a figure is over all cases."""
    labels = {case.id: case.label for case in run.cases.values()}
    cases = {
        id: replace(
            case,
            label=labels.get(id),
            verdicts=tuple(replace(verdict, replies=None) for verdict in case.verdicts),
        )
        for id, case in baseline.cases.items()
    }
    return Run(baseline.header, cases)


def _moved(case: CaseComparison, base: Run) -> CaseComparison:
    old: CaseResult | None = base.cases.get(case.result.id)
    rules = {verdict.check: rule for rule, verdict in base.ruled(old)} if old else {}
    changes = [
        replace(change, outcome=_outcome(change, rules[change.before.check]))
        for change in case.changes
        if change.before and not case.result.band
    ]
    moved = tuple(change for outcome in _MOVES for change in changes if change.outcome == outcome)
    return CaseComparison(case.result, moved[0].outcome if moved else "unchanged", moved)


def _outcome(change: Change, rule: CheckRule) -> Outcome:
    """`rule` is the base's, so that loosening it in the same change hides nothing."""
    assert change.before
    before, after = change.before, change.after
    old, new = before.score or 0.0, after.score or 0.0
    shift = round(new - old, 6)
    if abs(shift) <= rule.tolerance and (old >= rule.threshold) == (new >= rule.threshold):
        return "unchanged"
    higher, lower = (after, before) if shift > 0 else (before, after)
    sampled = before.samples and after.samples
    if sampled and abs(shift) < _LARGE and rank_p(higher.scores, lower.scores) > _CHANCE:
        return "noise"
    return "better" if shift > 0 else "worse"
