"""Small runs and baselines, for testing decisions with no store."""

from msgspec.structs import replace

from digline.core.gate.suite import compare
from digline.core.lifecycle.closing import closing_header
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import (
    FORMAT,
    CaseResult,
    CheckRule,
    Grade,
    Header,
    Rules,
    Run,
    Verdict,
)
from digline.core.records.verdicts import fold

RULES = Rules((CheckRule("ok", "d1", 1.0),))
KEY, NOW = "20260101-000000-0000", "2026-01-01T00:00:00Z"


def case_of(id, score):
    """`score` is a number, None for an error, or the case's state."""
    if isinstance(score, str):
        return CaseResult(id, f"digest-{id}", score)
    status = "error" if score is None else "pass" if score == 1 else "fail"
    return CaseResult(id, f"digest-{id}", verdicts=(Verdict("ok", status, score),))


def run_of(rules=RULES, key=KEY, **scores):
    """A finished run with these scores by case id."""
    header = Header(FORMAT, key, "default", "s", "local", NOW, "hash", len(scores), rules)
    run = Run(header, {id: case_of(id, score) for id, score in scores.items()})
    return replace(run, header=closing_header(run, compare(run, None), NOW))


def baseline_of(**scores):
    return to_baseline(run_of(**scores), None, NOW)


def sampled_run(patterns, groups=None, min_agreement=None):
    """A run of the cases c0, c1 and so on, which also serves as a baseline.

    In a pattern 1 passes, 0 fails and E errors, and what follows a + is confirmation. `groups` has
    the places of each group's cases.
    """
    rules = replace(RULES, samples=5, min_agreement=min_agreement)
    cases = {}
    for place, pattern in enumerate(patterns):
        planned, _, more = pattern.partition("+")
        grades = [None if mark == "E" else Grade("ok", "pass", float(mark)) for mark in planned]
        verdict = fold(rules.checks[0], grades, min_agreement)
        verdict = replace(verdict, confirmation=tuple(map(float, more)))
        group = next((name for name, places in (groups or {}).items() if place in places), None)
        cases[f"c{place}"] = CaseResult(f"c{place}", "digest", group=group, verdicts=(verdict,))
    return Run(Header(FORMAT, KEY, "default", "s", "local", NOW, "hash", len(cases), rules), cases)
