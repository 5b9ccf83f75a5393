"""Two runs side by side, and how their cases are listed."""

from digline.core.analysis.diff import diff
from digline.core.analysis.two_way import as_comparison
from tests.support.scored_runs import crashing, passing, run_with, with_budget, with_rule


def both_ways(one, other):
    """Each way round: the answer, and the number of cases by outcome."""
    found = [(diff(a, b), a, b) for a, b in ((one, other), (other, one))]
    return [(each[0].answer, as_comparison(*each).counts) for each in found]


def test_equal_scores_beside_errors_are_not_the_same():
    erred, whole = run_with(ok=crashing(passing(40), 15)), run_with(ok=passing(40))
    assert both_ways(erred, whole) == [("cannot tell", {"error": 15, "unchanged": 25})] * 2
    assert list(diff(whole, erred).gaps.sentences("AB")) == [
        "B erred on 15 cases: c00, c01, c02 and 12 more"
    ]


def test_a_lead_beside_errors_is_not_plainly_better():
    erred, whole = run_with(ok=crashing(passing(40), 15)), run_with(ok=passing(15))
    assert [answer for answer, _ in both_ways(erred, whole)] == ["mixed", "mixed"]
    erred_too = run_with(ok=crashing(passing(15), 15))
    assert [answer for answer, _ in both_ways(erred, erred_too)] == ["better", "worse"]


def test_an_edited_rubric_is_named_and_its_cases_are_still_shared():
    one = run_with(ok=passing(40), tone=passing(40))
    other = with_rule(run_with(ok=passing(40), tone=passing(0)), "tone", digest="edited")
    assert both_ways(one, other) == [("cannot tell", {"unchanged": 40})] * 2
    assert diff(one, other).gaps.changed_checks == ("tone",)


def test_a_case_whose_checks_disagree_is_worse_neither_way_round():
    one, other = run_with(a=passing(40), b=passing(10)), run_with(a=passing(10), b=passing(40))
    assert both_ways(one, other) == [("mixed", {"moved": 30, "unchanged": 10})] * 2


def test_a_budget_that_both_runs_meet_moves_no_case():
    slow, quick = (
        with_budget(run_with(ok=passing(30), time=[[room]] * 40), "time") for room in (0.6, 0.9)
    )
    assert both_ways(slow, quick) == [("same", {"unchanged": 40})] * 2
