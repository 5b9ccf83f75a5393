"""What a sample must score to pass in a search, given what its case was approved with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from digline.core.gate.case import Change
from digline.core.records.documents import CheckRule, Sample, Verdict
from digline.core.records.verdicts import mean

#: A verdict that passed less often than this when it was approved guards nothing.
_STEADY = 0.75


class Standard(NamedTuple):
    """The least score of each check, by name, and how often the case met it then and now.

    :param refusals_fail: The model's refusal is a failure, whatever the checks make of it.
    :param errors_fail: So is a request that the provider rejects.
    """

    least: Mapping[str, float]
    intact: float
    broken: float = 0.0
    refusals_fail: bool = True
    errors_fail: bool = True

    def is_met(self, sample: Sample) -> bool:
        """A sample that has no answer, or no score, does not pass."""
        if sample.response is None or (self.refusals_fail and sample.response.refused):
            return False
        scores = {grade.check: grade.score for grade in sample.grades}
        return all(
            (score := scores.get(check)) is not None and score >= least
            for check, least in self.least.items()
        )


def pass_rate(passed: Sequence[bool]) -> float:
    """The share that passed, drawn a little toward a half, as few samples prove no certainty."""
    doubt = 0.25 if len(passed) > 1 else 0.125
    return (sum(passed) + doubt) / (len(passed) + 2 * doubt)


def standard_after_fall(changes: Iterable[Change]) -> Standard | None:
    """For the check that fell furthest: halfway between its approved score and its new one."""
    falls = [(_fall(change), change) for change in changes]
    fall, change = max(falls, key=lambda pair: pair[0], default=(0.0, None))
    if change is None or change.before is None or fall <= 0:
        return None
    least = (change.before.score or 0.0) - fall / 2
    now = [score >= least for score in _all_scores(change.after)] + [False] * change.after.errors
    then = [score >= least for score in change.before.scores]
    return Standard(
        {change.rule.name: least},
        pass_rate(then),
        pass_rate(now),
        refusals_fail=change.stored is not None,
        errors_fail=bool(change.after.errors) or change.after.score is None,
    )


def _all_scores(verdict: Verdict) -> tuple[float, ...]:
    return () if verdict.score is None else verdict.scores + verdict.confirmation


def _fall(change: Change) -> float:
    if change.before is None or change.before.score is None:
        return 0.0
    # A dip that its confirmation diluted is still measured by the samples that fell.
    planned = change.after.score or 0.0
    return change.before.score - min(planned, mean(_all_scores(change.after) or (0.0,)))


def standard_as_approved(verdicts: Iterable[tuple[CheckRule, Verdict]]) -> Standard | None:
    """For the checks that a case passes steadily: no failure, and no score far below its own."""
    least, passed, declined = {}, [], False
    for rule, verdict in verdicts:
        scores = verdict.scores if verdict.score is not None else ()
        threshold = 1.0 if rule.needs_reference else rule.threshold  # as good as the reference
        if scores and mean([score >= threshold for score in scores]) >= _STEADY:
            spread = max(scores) - min(scores) if len(scores) > 1 else 0.1
            usual = 0.0 if rule.unit else min(scores) - spread - rule.tolerance
            least[rule.name] = max(threshold, usual)
            passed.append(pass_rate([score >= threshold for score in scores]))
            declined = declined or bool(verdict.declined)
    return Standard(least, min(passed), refusals_fail=not declined) if least else None
