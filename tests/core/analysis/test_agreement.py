import random

import pytest
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, recall_score

from digline.core.analysis.agreement import ScoredMark, agreement


def noisy_marks(seed):
    draw = random.Random(seed)
    rights = [True, False, *(draw.random() < 0.7 for _ in range(draw.randrange(80)))]
    scores = (draw.gauss(0.7 if right else 0.4, 0.25) for right in rights)
    return [ScoredMark(r, round(min(max(s, 0), 1), 1)) for r, s in zip(rights, scores, strict=True)]


@pytest.mark.parametrize("seed", range(8))
def test_the_figures_are_those_of_scikit_learn_and_scipy(seed):
    marks = noisy_marks(seed)
    truth = [mark.right for mark in marks]

    def passes(threshold):
        return [mark.score >= threshold for mark in marks]

    found = agreement(marks, 0.7)
    matrix = found.confusion
    assert confusion_matrix(truth, passes(0.7)).tolist() == [
        [matrix.caught, matrix.missed],
        [matrix.rejected, matrix.passed],
    ]
    assert matrix.kappa == pytest.approx(cohen_kappa_score(truth, passes(0.7)))
    for share, kind, count, total in (
        (matrix.share_caught, False, matrix.caught, matrix.wrong),
        (matrix.share_passed, True, matrix.passed, matrix.right),
    ):
        interval = binomtest(count, total).proportion_ci(method="wilson")
        expected = recall_score(truth, passes(0.7), pos_label=kind), *interval
        assert share == pytest.approx(expected, abs=1e-6)
    highest = max(cohen_kappa_score(truth, passes(n / 10)) for n in range(1, 11))
    assert found.at_best.kappa == pytest.approx(highest)
    assert cohen_kappa_score(truth, passes(found.best_threshold)) == pytest.approx(highest)


def test_a_perfect_judge_gets_1_and_one_that_passes_everything_0():
    perfect = agreement([ScoredMark(True, 0.9), ScoredMark(False, 0.1)] * 20, 0.5)
    assert (perfect.confusion.kappa, perfect.best_threshold, perfect.cautions) == (1, 0.5, [])
    lenient = agreement([ScoredMark(True, 1), ScoredMark(False, 1)] * 20, 0.5).confusion
    assert (lenient.kappa, lenient.share_caught.value, lenient.share_passed.value) == (0, 0, 1)


def test_too_few_marks_and_marks_of_one_kind_are_said():
    one_kind = agreement([ScoredMark(True, 1)] * 30, 0.5)
    assert one_kind.confusion.kappa is None and one_kind.confusion.share_caught is None
    [caution] = one_kind.cautions
    assert caution.startswith("every mark is right")
    [caution] = agreement([ScoredMark(True, 1)] * 30 + [ScoredMark(False, 0)], 0.5).cautions
    assert caution.startswith("too few marks, 1 wrong answer:")
    assert agreement([], 0.5).cautions == ["no marked answer has a score"]
