"""The summary says little, and truly."""

from pathlib import Path

from msgspec.structs import replace

from digline.core.gate.suite import compare
from digline.core.lifecycle.headline import headline_of, real_gains
from digline.core.lifecycle.results import SessionResult, stored_result
from digline.core.records.documents import Verdict
from digline.core.records.model_calls import CallChange, RequestPlace
from digline.report import markdown
from digline.report.terminal.summary import suite_lines
from digline.wire import Page
from digline.wire.comparisons import comparison_facts
from digline.wire.sessions import session_facts
from tests.support.documents import sampled_run

STEADY, BROKEN, DIP = "11111", "00000+" + "0" * 35, "01111+" + "1" * 35


def result_of(patterns):
    patterns = patterns + [STEADY] * (50 - len(patterns))
    return stored_result(sampled_run(patterns), sampled_run([STEADY] * 50))


def test_every_case_that_fell_is_counted_and_a_check_has_one_figure():
    result = result_of([BROKEN] * 10 + [DIP] * 12)
    assert headline_of(result.comparison).sentence == "22 cases got worse"
    lines = suite_lines(result, Path())
    assert lines[0] == "s: 22 fell (10 worse, 12 in a drift), 28 unchanged"
    [figure] = [line for line in lines if "points" in line]
    assert figure.startswith("  ok fell 24.8 points over 50 cases")
    page = markdown.render(session_facts(SessionResult((result,))))
    assert page.index("22 fell") < page.index("| `c0`") < page.index("24.8 points")
    assert page.count("points") == 1


def test_a_red_that_is_only_a_drift_gives_its_rows_that_name_and_their_cause():
    run = sampled_run([DIP] * 12 + [STEADY] * 38)
    change = CallChange("request_changed", places=(RequestPlace("system prompt", 1),))
    run.cases.update({id: replace(case, call_change=change) for id, case in run.cases.items()})
    facts = comparison_facts(stored_result(run, sampled_run([STEADY] * 50)), Page())
    assert (facts.headline, facts.fell) == ("12 fell in a drift, 38 unchanged", 12)
    assert facts.causes == {"request_changed": 12}
    assert {(row.outcome, row.cause, row.parts) for row in facts.changed} == {
        ("drift", "request_changed", change.places)
    }


def test_dips_wait_behind_verbose():
    result = result_of([DIP] * 2)
    assert suite_lines(result, Path()) == ["s: 2 dips within noise, 48 unchanged"]
    assert "least stable" in "".join(suite_lines(result, Path(), verbose=True))
    assert "| Case" not in markdown.render(session_facts(SessionResult((result,))))


def test_the_luckiest_of_many_verdicts_is_no_gain_to_approve():
    def graded(first):
        run = sampled_run(["00111"] * 50)
        verdict = Verdict("ok", "fail" if min(first) < 1 else "pass", sum(first) / 5, first)
        run.cases["c0"] = replace(run.cases["c0"], verdicts=(verdict,))
        return run

    lucky = compare(graded((1.0,) * 5), graded((0.9, 0.8, 0.7, 0.6, 0.5)))
    assert [case.result.id for case in real_gains(lucky)] == ["c0"]  # it never passed before
    rules = replace(lucky.run.rules, checks=(replace(lucky.run.rules.checks[0], threshold=0.1),))
    runs = [graded(scores) for scores in ((1.0,) * 5, (0.9, 0.8, 0.7, 0.6, 0.5))]
    lucky = compare(*(replace(run, header=replace(run.header, rules=rules)) for run in runs))
    assert lucky.counts["better"] == 1 and not real_gains(lucky)


def test_a_green_suite_is_two_lines(project):
    project.suite(cases="[Case('a')]")
    project.promote()
    summary = project.pytest().stdout.str().partition("= digline =")[2].strip().splitlines()[1:-1]
    assert [line.split(":")[0].strip() for line in summary if line] == ["support", "details"]
