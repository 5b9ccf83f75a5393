"""The limits of pass-or-fail verdicts, by enumeration of everything that can be sampled."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from digline.core.records.documents import Verdict
from digline.core.stats import fisher, noise
from digline.core.stats.alarm_budget import Allowance, Allowances, even_part
from digline.core.stats.rank_sum import rank_p

#: Off the grid on which the limits were chosen, and dense at both ends.
ENDS = np.geomspace(1e-6, 0.01, 40)
RATES = np.concatenate([ENDS, np.linspace(0.0103, 0.9897, 701), 1 - ENDS])


def scores(passes, samples):
    return [1.0] * passes + [0.0] * (samples - passes)


def allowance(cases, checks, others_mixed, false_alarm=0.05):
    return Allowance(
        even_part(false_alarm, cases * checks), false_alarm / 2 / checks / (others_mixed + 1)
    )


def chance_confirmed(before, allowed, planned, rates):
    """Follows every path of samples through `examine`, as the engine would draw them."""
    confirmed = np.zeros(len(rates))
    waiting = {planned: {k: stats.binom.pmf(k, planned, rates) for k in range(planned + 1)}}
    while waiting:
        drawn = min(waiting)
        for passes, chance in waiting.pop(drawn).items():
            so_far = scores(passes, drawn)
            state, wanted = noise.examine(before, so_far[:planned], so_far[planned:], allowed)
            if state == "confirmed":
                confirmed += chance
            elif state == "open":
                later = waiting.setdefault(drawn + wanted, {})
                for more in range(wanted + 1):
                    step = math.comb(wanted, more) * rates**more * (1 - rates) ** (wanted - more)
                    later[passes + more] = later.get(passes + more, 0) + chance * step
    return confirmed


def chance_within(limit, rates):
    return stats.binom.cdf(limit.passes, limit.samples, rates) if limit else np.zeros(len(rates))


def chance_at_most(before, allowed, planned, rates):
    """The chance of being confirmed at the limit or outright, were no suspect cleared early."""
    limit = noise.limit_of(before, allowed, planned)
    chance = chance_within(limit, rates)
    if failures := noise.outright_cap(before, allowed, planned):
        later = stats.binom.sf(limit.passes, limit.samples - failures, rates)
        return chance + (1 - rates) ** failures * later
    return chance


def size(depth, allowed, planned=5, rates=RATES):
    """The chance of a false alarm at each pass rate, were no suspect cleared early."""
    approved = stats.binom.pmf(np.arange(depth + 1)[:, None], depth, rates)
    every = [chance_at_most(scores(k, depth), allowed, planned, rates) for k in range(depth + 1)]
    return (approved * every).sum(axis=0)


def chance_mixed(depth, rates):
    return 1 - rates**depth - (1 - rates) ** depth


@pytest.mark.parametrize("depth", [2, 3, 5, 10, 20, 100])
@pytest.mark.parametrize(("cases", "checks"), [(1, 1), (10, 1), (100, 3), (1000, 3)])
def test_a_false_alarm_is_held_to_the_share_times_the_chance_of_being_mixed(depth, cases, checks):
    for others, planned in itertools.product({0, cases // 12, cases - 1}, (5, 100)):
        allowed = allowance(cases, checks, others)
        bound = allowed.share * chance_mixed(depth, RATES)
        chance = size(depth, allowed, planned)
        if not (chance <= bound * 1.005).all():
            # Where nearly all verdicts are mixed, the even part is the more sensitive, and is kept.
            assert others + 1 >= cases / 3
            assert chance.max() <= allowed.level
            least = max(planned, fisher.USUAL_CAP)
            even = fisher.limits_at(depth, least, allowed.level)
            assert fisher.widest_limits(depth, least, *allowed) == even


@pytest.mark.parametrize("depth", [3, 5, 20])
@pytest.mark.parametrize("others", [0, 7, 99])
def test_no_limit_is_less_sensitive_than_an_even_part_of_the_budget_gives(depth, others):
    allowed = allowance(100, 3, others)
    for passes in range(depth + 1):
        before = scores(passes, depth)
        if cap := fisher.cap(depth, passes, allowed.level):
            most = max(k for k in range(cap) if rank_p(before, scores(k, cap)) <= allowed.level)
            limit = noise.limit_of(before, allowed)
            assert limit.passes >= most
            assert limit.samples <= cap


@pytest.mark.parametrize(("depth", "passes"), [(5, 5), (5, 4), (5, 3), (20, 20), (20, 17)])
@pytest.mark.parametrize("planned", [1, 5])
def test_clearing_early_confirms_no_more_and_misses_little(depth, passes, planned):
    before, allowed = scores(passes, depth), allowance(100, 3, 7)
    limit = noise.limit_of(before, allowed)
    early = chance_confirmed(before, allowed, planned, RATES)
    assert (early <= chance_at_most(before, allowed, planned, RATES) + 1e-12).all()
    assert (chance_within(limit, RATES) - early).max() <= 1 / 20


@pytest.mark.parametrize("others_mixed", [0, 10, 25, 60])
@pytest.mark.parametrize("planned", [1, 5])
def test_an_outright_break_is_confirmed_by_fifteen_samples(others_mixed, planned):
    before, allowed, drawn = scores(5, 5), allowance(100, 3, others_mixed), planned
    while (step := noise.examine(before, [0] * planned, [0] * (drawn - planned), allowed)).wanted:
        drawn += step.wanted
    assert (step.state, drawn) == ("confirmed", 15)
    assert noise.examine(before, [0] * planned, [0] * (14 - planned) + [1], allowed).state == "open"


def test_a_case_that_fails_four_times_in_five_is_mostly_confirmed():
    [shallow] = chance_confirmed(scores(5, 5), allowance(100, 3, 7), 5, np.array([0.2]))
    [deep] = chance_confirmed(scores(20, 20), allowance(100, 3, 14), 5, np.array([0.2]))
    assert (shallow > 0.7, deep > 0.999) == (True, True)


@pytest.mark.parametrize("depth", [2, 3, 5, 10, 20])
@pytest.mark.parametrize("cases", [1, 2, 6, 30])
def test_over_every_baseline_of_a_suite_the_false_alarms_stay_within_the_budget(cases, depth):
    """Some cases pass at one rate and the rest at another. M then adds two binomial counts."""
    rates = np.array([0.005, 0.01, 0.02, 0.03, 0.05, 0.07, *np.linspace(0.1, 1, 19)])
    sizes = np.array([size(depth, allowance(cases, 1, m), rates=rates) for m in range(cases)])
    mixed = chance_mixed(depth, rates)

    def of_one_kind(count, rest):
        """The false alarms of `count` cases, by their rate and by that of the `rest`."""
        alike = stats.binom.pmf(np.arange(count)[:, None], count - 1, mixed)
        others = stats.binom.pmf(np.arange(rest + 1)[:, None], rest, mixed)
        pairs = itertools.product(range(count), range(rest + 1))
        return count * sum(np.outer(alike[a] * sizes[a + b], others[b]) for a, b in pairs)

    worst = of_one_kind(cases, 0).max()
    for some in range(1, cases // 2 + 1):
        both = of_one_kind(some, cases - some) + of_one_kind(cases - some, some).T
        worst = max(worst, both.max())
    assert 0 < worst <= 0.025


def verdict(samples, check="contains"):
    return Verdict(check, "pass", sum(samples) / len(samples), tuple(samples))


def test_a_check_pools_the_parts_of_its_own_verdicts_and_a_graded_one_pools_none():
    steady, mixed, lone = verdict([1, 1]), verdict([1, 0]), verdict([1, 1], "own")
    judged = [verdict([1, 1], "judge"), verdict([1, 0.5], "judge")]
    allowances = Allowances(0.2, [*[steady] * 4, *[mixed] * 3, lone, *judged])
    assert allowances.of(steady) == pytest.approx((0.01, 0.07 / 4))
    assert allowances.of(mixed) == pytest.approx((0.01, 0.07 / 3))
    assert allowances.of(lone) == pytest.approx((0.01, 0.01))
    assert allowances.of(judged[0]) == (0.01, None)


@pytest.mark.parametrize(
    ("before", "drawn", "doubtful"),
    [
        ((5, 5), (10, 33), True),
        ((5, 5), (10, 20), True),
        ((3, 5), (1, 10), True),
        ((2, 5), (0, 5), True),
        ((5, 5), (6, 8), False),
        ((3, 5), (1, 5), False),
        ((2, 5), (0, 1), False),
        ((1, 5), (0, 5), False),
    ],
)
def test_a_large_drop_that_is_not_confirmed_is_doubtful(before, drawn, doubtful):
    assert noise.is_doubtful(scores(*before), scores(*drawn), allowance(100, 3, 7)) is doubtful
