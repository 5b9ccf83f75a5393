"""The statistics against scipy, and against what must hold for any scores."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from digline.core.stats import fisher, noise, permutation
from digline.core.stats.alarm_budget import Allowance, even_part
from digline.core.stats.intervals import t_quantile
from digline.core.stats.permutation import Stratum
from digline.core.stats.rank_sum import rank_p, ranks_lower

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
binary = st.sampled_from([0.0, 1.0])
graded = st.sampled_from([0.0, 0.25, 0.5, 0.6, 0.75, 0.9, 1.0])


def scores(each, most):
    return st.lists(each, min_size=1, max_size=most)


@seeded
@given(scores(binary, 10), scores(binary, 100))
def test_on_binary_scores_the_rank_test_is_fishers(before, after):
    table = [[int(sum(side)), side.count(0)] for side in (before, after)]
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert rank_p(before, after) == pytest.approx(expected, rel=1e-9)


@seeded
@given(st.lists(st.floats(0, 1), min_size=6, max_size=45, unique=True))
def test_without_ties_the_rank_test_is_mann_and_whitneys(pooled):
    before, after = pooled[:5], pooled[5:]
    expected = stats.mannwhitneyu(before, after, alternative="greater", method="exact").pvalue
    assert rank_p(before, after) == pytest.approx(expected, rel=1e-9)


@seeded
@given(scores(graded, 4), scores(graded, 7))
def test_with_ties_the_rank_test_counts_every_deal(before, after):
    ranks = stats.rankdata(before + after)
    sums = [sum(deal) for deal in itertools.combinations(ranks, len(before))]
    expected = sum(each >= sum(ranks[: len(before)]) for each in sums) / len(sums)
    assert rank_p(before, after) == pytest.approx(expected)


@pytest.mark.parametrize("drop", [0, 0.01, 0.02, 0.03])
def test_with_many_samples_the_rank_test_is_close_to_mann_and_whitneys(drop):
    rng = np.random.default_rng(1)
    before, after = rng.normal(0.8, 0.05, 100).tolist(), rng.normal(0.8 - drop, 0.05, 60).tolist()
    expected = stats.mannwhitneyu(before, after, alternative="greater").pvalue
    assert stats.norm.ppf(rank_p(before, after)) == pytest.approx(stats.norm.ppf(expected), abs=0.1)
    for alpha in (0.025, 0.001):
        assert ranks_lower(before, after, alpha) == (rank_p(before, after) <= alpha)


@pytest.mark.parametrize(("passes", "cap"), [(5, 40), (4, 40), (3, 86), (2, None), (0, None)])
def test_the_cap_follows_from_the_baseline_alone(passes, cap):
    assert fisher.cap(5, passes, even_part(0.05, 300)) == cap


def most_passes_confirmed(before, alpha):
    """How many of the cap's samples may pass, with the drop still confirmed."""
    cap = fisher.cap(len(before), sum(map(bool, before)), alpha)
    drawn = ([1.0] * passes + [0.0] * (cap - passes) for passes in range(cap + 1))
    states = [noise.examine(before, each, (), Allowance(alpha)).state for each in drawn]
    return max(passes for passes, state in enumerate(states) if state == "confirmed")


@pytest.mark.parametrize("samples", [2, 3, 5, 10, 20])
@pytest.mark.parametrize("verdicts", [1, 30, 300, 3000])
def test_the_worst_case_size_is_within_the_budget_by_enumeration(samples, verdicts):
    alpha = even_part(0.05, verdicts)
    rates, size = np.linspace(0, 1, 1001), np.zeros(1001)
    for passes in range(samples + 1):
        before = [1.0] * passes + [0.0] * (samples - passes)
        if cap := fisher.cap(samples, passes, alpha):
            confirmed = stats.binom.cdf(most_passes_confirmed(before, alpha), cap, rates)
            size += stats.binom.pmf(passes, samples, rates) * confirmed
    assert size.max() <= alpha
    assert (size.max() > 0) == (samples >= noise.samples_needed(alpha))


@seeded
@given(st.integers(0, 10**6), st.sampled_from([0, 0.05, 0.1, 0.3]), st.integers(3, 5))
def test_stopping_early_never_changes_the_decision_at_the_cap(seed, rate, passes):
    alpha, draw = even_part(0.05, 300), random.Random(seed).random
    before = [1.0] * passes + [0.0] * (5 - passes)
    stream = [float(draw() < rate) for _ in range(fisher.cap(5, passes, alpha))]
    drawn = 5
    while (
        step := noise.examine(before, stream[:5], stream[5:drawn], Allowance(alpha))
    ).state == "open":
        drawn += step.wanted
    assert (step.state == "confirmed") == (rank_p(before, stream) <= alpha)


def total(positives, _):
    return positives


@pytest.mark.parametrize("seed", range(12))
def test_the_drift_test_agrees_with_scipys_paired_permutation_test(seed):
    rng = np.random.default_rng(seed)
    before, after = rng.normal(0.8, 0.05, 12), rng.normal(0.77, 0.05, 12)
    p = stats.permutation_test(
        (before, after),
        lambda old, new, axis: np.mean(new - old, axis=axis),
        permutation_type="samples",
        alternative="less",
    ).pvalue
    strata = [Stratum((old,), (new,)) for old, new in zip(before, after, strict=True)]
    assert permutation.fell(strata, total, p * 1.5 + 0.002) == (after.sum() < before.sum())
    assert not permutation.fell(strata, total, p / 2)


def test_on_binary_scores_the_drift_test_agrees_with_the_exact_distribution():
    passes = [(5, 3), (5, 4), (4, 4), (5, 5), (3, 2), (4, 5), (5, 4), (2, 1), (5, 3)]
    law = np.ones(1)
    for old, new in passes:
        law = np.convolve(law, stats.hypergeom.pmf(range(6), 10, old + new, 5))
    p = law[: sum(new for _, new in passes) + 1].sum()
    strata = [Stratum(*((1.0,) * n + (0.0,) * (5 - n) for n in pair)) for pair in passes]
    assert permutation.fell(strata, total, p * 1.3)
    assert not permutation.fell(strata, total, p / 1.3)


@seeded
@given(st.lists(st.tuples(scores(graded, 4), scores(graded, 4)), max_size=12), st.randoms())
def test_the_drift_test_ignores_order_and_never_fires_both_ways(pairs, shuffler):
    strata = [Stratum(tuple(old), tuple(new)) for old, new in pairs]
    fell = permutation.fell(strata, total, 0.2)
    assert permutation.fell(shuffler.sample(strata, len(strata)), total, 0.2) == fell
    assert not (fell and permutation.fell([Stratum(s.after, s.before) for s in strata], total, 0.2))


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 6, 9, 29, 99, 9999])
def test_the_interval_uses_students_t(freedom):
    assert math.isclose(t_quantile(freedom), stats.t.ppf(0.975, freedom), rel_tol=0.002)


def precision(hits, true_negatives):
    return hits / (hits + 2 - true_negatives)


MIXED_DEPTHS = [
    Stratum((1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0)),
    Stratum((1.0, 1.0, 1.0), (0.0, 1.0, 0.0)),
    Stratum((1.0, 1.0), (0.0, 0.0)),
    Stratum((1.0,), (1.0,), True),
    Stratum((1.0, 1.0), (0.0, 0.0), True),
]
GRADED = [
    Stratum((0.9, 0.7, 0.8), (0.1, 0.3, 0.75)),
    Stratum((0.5, 0.6, 0.6), (0.2, 0.3, 0.55)),
    Stratum((1.0, 0.9, 0.8), (0.7, 0.6, 0.5)),
]


@pytest.mark.parametrize(
    ("strata", "figure"), [(MIXED_DEPTHS, total), (MIXED_DEPTHS, precision), (GRADED, total)]
)
def test_at_a_small_rate_every_deal_is_counted(strata, figure):
    def deals(stratum):
        """Both means under each deal. The observed one comes last."""
        pool = stratum.before + stratum.after
        for after in itertools.combinations(pool, len(stratum.after)):
            yield (sum(pool) - sum(after)) / len(stratum.before), sum(after) / len(after)

    means = np.array(list(itertools.product(*map(deals, strata))))  # [deal, case, side]
    negative = np.array([stratum.negative for stratum in strata])
    with np.errstate(all="ignore"):
        before, after = figure(means[:, ~negative].sum(axis=1), means[:, negative].sum(axis=1)).T
    p = np.mean(~(after - before > after[-1] - before[-1] + 1e-9))
    assert p < 0.002
    assert permutation.fell(strata, figure, p * 1.001)
    assert not permutation.fell(strata, figure, p * 0.999)
