"""The rubrics of a suite's judges, which a run keeps for the person who marks its answers."""

from __future__ import annotations

from digline.checks.base import Check
from digline.suites.suite import Suite, distinct_checks


def rubrics_of(suite: Suite) -> dict[str, str]:
    """Each rubric, or a judge's criteria, as it was written, by the digest of its check."""
    found = ((rule, _rubric(check)) for rule, check in distinct_checks(suite.planned.values()))
    return {rule.digest: rubric for rule, rubric in found if rubric}


def _rubric(check: Check) -> str | None:
    """A check may be wrapped, to be repeated or to judge one turn."""
    while isinstance(inner := getattr(check, "inner", None), Check):
        check = inner
    rubric = getattr(check, "rubric", None) or getattr(check, "criteria", None)
    return rubric if isinstance(rubric, str) else None
