"""Replayed verdicts take no part in the noise tests."""

from msgspec.structs import replace

from digline.core.gate.suite import compare
from digline.core.lifecycle.entries import to_baseline
from digline.core.records.documents import AggregateRule, Run
from tests.support.documents import NOW, sampled_run

UNCHANGED = ["11010"] * 200


def with_pass_rate(run):
    rules = replace(
        run.header.rules, aggregates=(AggregateRule("rate", "d", "pass_rate", "ok", 0.1),)
    )
    return Run(replace(run.header, rules=rules), run.cases)


def findings(*, replayed):
    """Twelve cases slip, among two hundred flaky ones that score just as they did."""
    baseline = to_baseline(with_pass_rate(sampled_run(UNCHANGED + ["11111"] * 12)), None, NOW)
    run = with_pass_rate(sampled_run(UNCHANGED + ["11110+" + "1" * 35] * 12))
    for id in list(run.cases)[: len(UNCHANGED)]:
        case = run.cases[id]
        run.cases[id] = replace(case, verdicts=(replace(case.verdicts[0], replayed=replayed),))
    return {finding.kind for finding in compare(run, baseline).findings}


def test_replayed_cases_cannot_drown_a_slip_in_those_that_changed():
    assert findings(replayed=False) == set()
    assert findings(replayed=True) == {"drift", "aggregate"}
