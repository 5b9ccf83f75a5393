import itertools
import random

import pytest
from msgspec.structs import replace

import digline
from digline.core.analysis.ranking import rank, tail_bound
from digline.core.stats.intervals import mean_score
from digline.core.stats.permutation import Stratum
from digline.report.ranking_table import ranking_headline
from tests.support.scored_runs import crashing, passing, run_with, with_budget, with_rule


def test_the_best_is_named_with_those_that_cannot_be_told_from_it():
    ranking = rank([run_with(ok=passing(count)) for count in (15, 38, 36)])
    assert ranking.places == ranking.checks[0].places == ("worse", "best", "tied")
    assert ranking.answer == "cannot tell"
    assert rank([run_with(ok=passing(count)) for count in (15, 38)]).answer == "one is best"
    assert rank([run_with(ok=passing(15))] * 2).answer == "same"


def test_a_lead_that_convinces_between_two_runs_does_not_among_ten():
    runs = [run_with(ok=passing(count)) for count in (37, *[30] * 9)]
    assert rank(runs[:2]).places == ("best", "worse")
    assert rank(runs).places == ("best", *["tied"] * 9)


def test_equal_applications_are_seldom_told_apart():
    draw = random.Random(1)
    rankings = [
        rank([run_with(ok=[[draw.random() < 0.5] for _ in range(40)]) for _ in range(6)])
        for _ in range(200)
    ]
    assert sum("worse" in ranking.places for ranking in rankings) <= 10


def test_runs_that_each_lose_a_check_are_a_trade_off():
    one, other = run_with(a=passing(40), b=passing(5)), run_with(a=passing(5), b=passing(40))
    assert (rank([one, other]).answer, rank([one, other]).places) == ("mixed", ("mixed", "mixed"))


def test_only_what_every_run_scored_is_compared_and_the_rest_is_counted():
    whole, errored = run_with(ok=[[1], [0], [0]]), run_with(ok=[[1], None, [1]])
    edited = replace(
        errored, cases={**errored.cases, "c02": replace(whole.cases["c02"], digest="e")}
    )
    ranking = rank([whole, edited])
    assert (ranking.checks[0].cases, ranking.left_out, ranking.answer) == (1, (2, 2), "cannot tell")
    nothing = rank([whole, run_with(other=[[1]])])
    assert (nothing.answer, nothing.exit_code) == ("nothing to compare", 2)
    with pytest.raises(digline.UsageError, match="from 2 to 20"):
        rank([whole])


def test_the_cases_that_differ_most_come_first():
    one = run_with(a=[[1], [0.9], [1], [0]], b=[[1], [1], [1], [1]])
    other = run_with(a=[[1], [1], [0], [1]], b=[[1], [1], [1], [0]])
    assert [each.id for each in rank([one, other]).differences] == ["c03", "c02", "c01"]


@pytest.mark.parametrize("seed", range(20))
def test_the_shortcut_never_claims_more_than_the_exact_permutation_test(seed):
    draw = random.Random(seed)

    def scores(*levels):
        return tuple(draw.choice(levels) for _ in range(draw.randint(1, 3)))

    def fall(before, after):
        return sum(before) / len(before) - sum(after) / len(after)

    def deals(before, after, _):
        pooled = before + after
        for chosen in itertools.combinations(range(len(pooled)), len(before)):
            rest = [score for at, score in enumerate(pooled) if at not in chosen]
            yield fall([pooled[at] for at in chosen], rest)

    strata = [Stratum(scores(1, 1, 0.6), scores(0, 0, 0.3, 1)) for _ in range(3)]
    seen = sum(fall(each.before, each.after) for each in strata)
    sums = [sum(deal) for deal in itertools.product(*(deals(*each) for each in strata))]
    assert tail_bound(strata) >= sum(each >= seen - 1e-9 for each in sums) / len(sums)


@pytest.mark.parametrize("rate", [0.5, 0.95])
def test_a_score_s_interval_covers_the_true_mean(rate):
    draw = random.Random(2)
    intervals = [mean_score([draw.random() < rate for _ in range(40)]) for _ in range(1_000)]
    assert 930 <= sum(each.low <= rate <= each.high for each in intervals) <= 990


def test_checks_pair_up_in_whatever_order_a_run_has_them():
    a, b = [[1], [0], [1]], [[1], None, [0]]
    same_order = rank([run_with(a=a, b=a), run_with(a=b, b=a)])
    other_order = rank([run_with(a=a, b=a), run_with(b=a, a=b)])
    assert [(check.check, check.cases) for check in same_order.checks] == [("a", 2), ("b", 3)]
    assert other_order.checks == same_order.checks
    assert other_order.differences == same_order.differences


def test_a_run_that_erred_is_never_plainly_best():
    ranking = rank([run_with(ok=crashing(passing(30, 30), 15)), run_with(ok=passing(15, 30))])
    assert ranking.places == ranking.checks[0].places == ("erred", "worse")
    assert ranking.answer == "cannot tell"
    assert ranking_headline(ranking) == (
        "No run is plainly best: A scores highest, but only where it has scores; "
        "A erred on 15 cases"
    )


def test_a_run_that_erred_and_is_worse_anyway_leaves_the_other_best():
    ranking = rank([run_with(ok=crashing(passing(5), 1)), run_with(ok=passing(40))])
    assert ranking_headline(ranking) == "B is best; A erred on 1 case"


def test_room_under_a_budget_decides_nothing_and_a_missed_one_does():
    accurate = with_budget(run_with(ok=passing(38), time=[[0.6]] * 40), "time")
    quick = with_budget(run_with(ok=passing(36), time=[[0.99]] * 40), "time")
    ranking = rank([accurate, quick])
    assert (ranking.places, len(ranking.differences)) == (("best", "tied"), 2)
    late = with_budget(run_with(ok=passing(38), time=[[0.4]] * 40), "time")
    assert rank([late, quick]).places == ("worse", "best")


def test_scores_against_different_references_are_not_ranked():
    def judged_against(key, count):
        run = with_rule(run_with(ok=passing(count)), "ok", needs_reference=True)
        cases = run.cases.items()
        marked = {id: (replace(case.verdicts[0], reference=key),) for id, case in cases}
        return replace(run, cases={id: replace(case, verdicts=marked[id]) for id, case in cases})

    assert rank([judged_against("a", 40), judged_against("a", 5)]).answer == "one is best"
    apart = rank([judged_against("a", 40), judged_against("b", 5)])
    assert (apart.answer, len(apart.gaps.other_references)) == ("nothing to compare", 40)
