"""The samples that errored and that `min_agreement` forgave: how many, and whether they rose."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from digline.core.basics.refusal import Failure
from digline.core.basics.words import listed
from digline.core.gate.case import CaseComparison
from digline.core.records.documents import Verdict
from digline.core.stats import permutation
from digline.core.stats.permutation import Stratum


class ErroredSamples(Struct, frozen=True):
    """A count of the planned samples that gave no score, in the cases that were judged even so.

    A case counts as many as its check that lost most. `before` is the baseline's errors and samples
    in those cases, `cases` names the ones with errors, and `failure` is the target's first.
    """

    errors: int
    samples: int
    before: tuple[int, int] | None
    cases: tuple[str, ...]
    rose: bool
    failure: Failure | None = None

    @property
    def sentence(self) -> str:
        now = f"{self.errors:,} of {self.samples:,} samples errored"
        then = " ({:,} of {:,} in the baseline)".format(*self.before) if self.before else ""
        verdict = "which is more than noise" if self.rose else "which min_agreement forgives"
        return f"{now}{then}, {verdict}; in {listed(self.cases, 3)}"


def errored_samples(cases: Sequence[CaseComparison], alpha: float | None) -> ErroredSamples | None:
    """None when no error was forgiven. A rise is tested at the false-alarm rate `alpha`."""
    judged = [case for case in cases if case.changes and not case.result.errored]
    now = [_count([change.after for change in case.changes]) for case in judged]
    errored = [case.result for case, (errors, _) in zip(judged, now, strict=True) if errors]
    if not errored:
        return None
    approved = ([change.before for change in case.changes if change.before] for case in judged)
    then = [_count(verdicts) for verdicts in approved if verdicts]
    return ErroredSamples(
        *_total(now),
        before=_total(then) if then else None,
        cases=tuple(case.id for case in errored),
        rose=alpha is not None and _rose(judged, alpha),
        failure=next((case.failure for case in errored if case.failure), None),
    )


def _count(verdicts: Sequence[Verdict]) -> tuple[int, int]:
    """The errors and the samples of one case."""
    worst = max(verdicts, key=lambda verdict: verdict.errors)
    return worst.errors, worst.errors + len(worst.scores)


def _total(counts: Sequence[tuple[int, int]]) -> tuple[int, int]:
    return sum(errors for errors, _ in counts), sum(samples for _, samples in counts)


def _rose(cases: Sequence[CaseComparison], alpha: float) -> bool:
    """Each check is tested alone, since a judge can error where the other checks do not."""
    by_check: dict[str, list[Stratum]] = {}
    for case in cases:
        for change in case.changes:
            if change.before:
                stratum = Stratum(_scored(change.before), _scored(change.after))
                by_check.setdefault(change.rule.name, []).append(stratum)
    # Where the target errors, every check has the same counts, and one test does for them all.
    tests = {tuple(strata) for strata in by_check.values()}
    return any(permutation.fell(s, lambda total, _: total, alpha / len(by_check)) for s in tests)


def _scored(verdict: Verdict) -> tuple[float, ...]:
    """1 for each sample that got a score, and 0 for each that errored."""
    return (1.0,) * len(verdict.scores) + (0.0,) * verdict.errors
