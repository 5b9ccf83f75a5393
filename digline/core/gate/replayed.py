"""What replay means for a case's verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from digline.core.gate.case import CaseComparison, Change
from digline.core.records.documents import CaseResult, Grade, Sample, Verdict
from digline.core.records.verdicts import status_of


class SamplePair(NamedTuple):
    """A planned sample, and the one of the same number among the approved answers."""

    now: Sample
    then: Sample

    def grades(self, change: Change) -> tuple[Grade | None, Grade | None]:
        """What the check of `change` gave to each."""
        old_name = change.before.check if change.before else None
        return (
            next((each for each in self.now.grades if each.check == change.after.check), None),
            next((each for each in self.then.grades if each.check == old_name), None),
        )

    @property
    def same_answer(self) -> bool:
        now, then = self.now.response, self.then.response
        if now is None or then is None:
            return False
        return (now.output, *(now.tool_calls or ())) == (then.output, *(then.tool_calls or ()))


def pair_samples(planned: Sequence[Sample], approved: Mapping[int, Sample]) -> list[SamplePair]:
    """One for each of the `planned` samples, or none at all if one has no twin."""
    found = [SamplePair(each, approved[each.index]) for each in planned if each.index in approved]
    return found if len(found) == len(planned) else []


def with_approved_verdicts(case: CaseComparison, twins: Sequence[SamplePair]) -> CaseResult:
    """The case's result, in which a verdict that only repeats the approved one is that one.

    Its samples are no new draw, but the first few of the baseline's. Beside a deeper baseline
    they would otherwise look like a drop or a rise.
    """
    changes = (change.stored or change for change in case.changes)
    verdicts = tuple(_approved_verdict(change, twins) or change.after for change in changes)
    return replace(case.result, verdicts=verdicts)


def _approved_verdict(change: Change, twins: Sequence[SamplePair]) -> Verdict | None:
    rule, before, after = change.rule, change.before, change.after
    if before is None or before.score is None or after.score is None or after.errors:
        return None
    if not _replayed_whole(twins, rule.name):
        return None
    if after.declined != tuple(place for place in before.declined if place < len(after.scores)):
        return None
    lowest = min(before.scores) if rule.strict else before.score
    if before.status != status_of(lowest, rule.threshold):  # the rule has changed
        return None
    then = before.scores[: len(after.scores)]
    # Samples that failed then and fail now, in another way, cannot vouch for those that passed.
    vouches = then == after.scores and (
        after.score >= before.score or all(each.same_answer for each in twins)
    )
    if vouches or _repeats_its_twins(change, twins):
        return replace(before, check=after.check, metrics=after.metrics, replayed=True)
    # The application's own time is measured anew, so it never repeats to the digit.
    if rule.unit == "ms" and len(then) == len(after.scores):
        pairs = zip(then, after.scores, strict=True)
        if all(_alike(old, new, rule.threshold, rule.tolerance) for old, new in pairs):
            return replace(before, check=after.check, measured=after.measured, replayed=True)
    return None


def _repeats_its_twins(change: Change, twins: Sequence[SamplePair]) -> bool:
    """An entry that kept its scores through a promotion has answers with scores of their own."""
    if change.rule.strict and change.after.status == "fail":
        return False
    return all(each.same_answer for each in twins) and all(
        now is not None
        and then is not None
        and (now.score, now.status) == (then.score, then.status)
        for now, then in (each.grades(change) for each in twins)
    )


def fell_on_the_same_replies(case: CaseComparison, twins: Sequence[SamplePair]) -> bool:
    """Whether a dip that the noise test let pass is no chance, since no reply has changed."""
    for change in case.changes:
        if change.outcome in ("noise", "doubtful") and _replayed_whole(twins, change.rule.name):
            pairs = (each.grades(change) for each in twins)
            moves = [
                (now.score or 0.0) - (then.score or 0.0)
                for now, then in pairs
                if now is not None and then is not None
            ]
            if moves and round(sum(moves) / len(moves), 6) < -change.rule.tolerance:
                return True
    return False


def _alike(old: float, new: float, threshold: float, tolerance: float) -> bool:
    return status_of(old, threshold) == status_of(new, threshold) and abs(old - new) <= tolerance


def _replayed_whole(twins: Sequence[SamplePair], check: str) -> bool:
    """Whether every reply that this check's scores rest on is an approved one."""
    return bool(twins) and all(_has_approved_replies(each.now, check) for each in twins)


def _has_approved_replies(sample: Sample, check: str) -> bool:
    judged = (call for grade in sample.grades if grade.check == check for call in grade.model_calls)
    return {call.replayed for call in (*sample.model_calls, *judged)} == {"approved"}


def without_replayed(case: CaseComparison) -> CaseComparison:
    """`case` for the noise tests, to which a verdict that is the baseline's own says nothing."""
    if not any(change.after.replayed for change in case.changes):
        return case
    return replace(case, changes=tuple(c for c in case.changes if not is_replayed(c)))


def is_replayed(change: Change) -> bool:
    """The run may be compared with another baseline than the one that it replayed."""
    before, after = change.before, change.after
    return after.replayed and before is not None and before.scores == after.scores
