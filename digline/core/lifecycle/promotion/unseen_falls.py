"""Keeps a promotion that has another purpose from approving a fall that nobody has seen.

digline offers commands that deepen a baseline, add cases to it or settle a merge. Whoever pastes
one has not asked to accept a regression. Promoting the stored run, which has been shown, does.
"""

from __future__ import annotations

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import listed
from digline.core.formats.baselines import Baseline
from digline.core.gate.case import CaseComparison
from digline.core.gate.outcomes import WORSE
from digline.core.gate.suite import Comparison
from digline.core.records.documents import Header, Run

_FALLS = WORSE | {"unconfirmed", "doubtful"}


def other_purpose(run: Header, baseline: Run | None) -> str | None:
    """What promoting `run` is for, if that is not to accept whatever it finds."""
    if isinstance(baseline, Baseline) and baseline.has_markers:
        return "settling a merge"
    if baseline and run.depth:
        return "deepening"
    return "--digline-changed" if baseline and run.changed_only else None


def has_fallen(case: CaseComparison, baseline: Run | None) -> bool:
    """Whether a case is below an approved verdict. In a conflict, that may be the other side's."""
    in_conflict = isinstance(baseline, Baseline) and case.result.id in baseline.conflicts
    return any(each.outcome in _FALLS and (each.before or in_conflict) for each in case.changes)


def check_no_unseen_fall(comparison: Comparison, baseline: Run | None) -> None:
    """Refuse to promote a run that has just been made for another purpose, and found a fall."""
    if (purpose := other_purpose(comparison.run, baseline)) is None:
        return
    fallen = [
        *(case.result.id for case in comparison.cases if has_fallen(case, baseline)),
        *(f"check {each.check}" for each in comparison.drifts if each.outcome == "worse"),
        *(
            f"aggregate {each.after.name}"
            for each in comparison.aggregates
            if each.gates and each.outcome == "worse"
        ),
    ]
    if comparison.errored_samples and comparison.errored_samples.rose:
        fallen.append("the share of samples that get a score")
    if fallen:
        raise RefusedError(
            f"run {comparison.run.key} was not promoted: {listed(fallen)} fell, "
            f"and {purpose} approves no fall"
        )
