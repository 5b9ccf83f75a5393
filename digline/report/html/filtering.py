"""Which of a comparison's cases a page lists, and what each choice of outcome would list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from digline.core.gate import OUTCOMES, CaseComparison
from digline.report.html.comparison_page import ComparisonPage, Filter


def outcome_counts(cases: Sequence[CaseComparison], wanted: Filter) -> dict[str, int]:
    """How many cases each outcome would list beside the rest of `wanted`, and "" all of them.

    It has every outcome that some choice of check would give, from the gravest.
    """
    others = wanted._replace(outcome="")
    listed = filter(others.admits, cases) if any(others) else cases
    counts = Counter(
        ComparisonPage.outcomes(case)[wanted.check] if wanted.check else case.outcome
        for case in listed
    )
    possible = {case.outcome for case in cases}
    possible |= {change.outcome for case in cases for change in case.changes}
    return {"": counts.total()} | {each: counts[each] for each in OUTCOMES if each in possible}
