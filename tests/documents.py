"""Small runs and baselines, for testing decisions with no store."""

from msgspec.structs import replace

from digline.core.closing import closing_header
from digline.core.comparison import compare
from digline.core.documents import FORMAT, CaseResult, CheckRule, Header, Rules, Run, Verdict
from digline.core.promotion import to_baseline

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
