"""Which of a comparison's cases a page lists, and what each choice of outcome would list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from digline.core.gate.case import CaseComparison
from digline.core.gate.outcomes import OUTCOMES


class Filter(NamedTuple):
    """Which cases a page lists.

    An empty field lets every case through. With a `check`, the `outcome` is that check's.
    """

    outcome: str = ""
    group: str = ""
    check: str = ""
    search: str = ""

    def admits(self, case: CaseComparison) -> bool:
        outcome = outcomes_of(case).get(self.check) if self.check else case.outcome
        return (
            outcome is not None
            and self.outcome in ("", outcome)
            and self.group in ("", case.result.group)
            and self.search.lower() in f"{case.result.id} {case.result.group or ''}".lower()
        )

    def among(self, cases: Sequence[CaseComparison]) -> Filter:
        """Without an outcome that none of these can have, as one from the run's other tab."""
        return (
            self
            if not self.outcome or self.outcome in _possible(cases)
            else self._replace(outcome="")
        )


def _possible(cases: Sequence[CaseComparison]) -> set[str]:
    of_checks = {change.outcome for case in cases for change in case.changes}
    return {*of_checks, *(case.outcome for case in cases)}


def outcomes_of(case: CaseComparison) -> dict[str, str]:
    """What a filter looks at: each check's outcome, and under "" the case's."""
    return {"": case.outcome, **{change.rule.name: change.outcome for change in case.changes}}


def outcome_counts(cases: Sequence[CaseComparison], wanted: Filter) -> dict[str, int]:
    """How many cases each outcome would list beside the rest of `wanted`, and "" all of them.

    It has every outcome that some choice of check would give, from the gravest.
    """
    others = wanted._replace(outcome="")
    listed = filter(others.admits, cases) if any(others) else cases
    counts = Counter(
        outcomes_of(case)[wanted.check] if wanted.check else case.outcome for case in listed
    )
    possible = _possible(cases)
    return {"": counts.total()} | {each: counts[each] for each in OUTCOMES if each in possible}
