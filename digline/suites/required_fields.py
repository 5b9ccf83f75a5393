"""Refuses cases whose answers would be paid for, and then could not be judged."""

from __future__ import annotations

from collections.abc import Iterable

from digline.core.basics.refusal import UsageError
from digline.core.basics.words import counted, listed
from digline.core.records.case import Case
from digline.suites.suite import Suite


def refuse_lacking_cases(suite: Suite, case_ids: Iterable[str]) -> None:
    lacking: dict[tuple[str, str], list[str]] = {}
    for id in case_ids:
        planned = suite.planned[id]
        for rule, check in planned.checks:
            bare = check.needs_context and not _has_context(suite, planned.case)
            if what := "context" if bare else check.lacks(planned.case):
                lacking.setdefault((rule.name, what), []).append(id)
    for (name, what), ids in lacking.items():
        way = "fill it in, or suspend the case"
        if len(ids) == len(suite.planned):
            way = "fill it in, or, if their file has it under another name, set `columns`"
        raise UsageError(
            f"check {name} of suite {suite.name} finds no {what} in "
            f"{counted(len(ids), 'case')} ({listed(ids)}): {way}"
        )


def _has_context(suite: Suite, case: Case) -> bool:
    # A function may return passages, and only its answer will tell.
    may_retrieve = suite.target is None or bool(getattr(suite.target, "context_path", None))
    return any(map(str.strip, case.context)) or (may_retrieve and not case.calibration)
