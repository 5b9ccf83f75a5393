"""The count and the test of the errors that min_agreement forgives."""

import pytest

from digline.core.gate.suite import compare
from tests.support.documents import sampled_run


@pytest.mark.parametrize(
    ("before", "after", "errors", "red"),
    [
        (["11111"] * 10, ["111EE"] * 10, 20, True),
        (["1" * 20] * 10, ["1111E"] * 3 + ["11111"] * 7, 3, True),
        (["11111"] * 10, ["1111E"] * 3 + ["11111"] * 7, 3, False),
        (["111EE"] * 10, ["111EE"] * 10, 20, False),
        (["111EE"] * 10, ["1111E"] * 10, 10, False),
    ],
)
def test_errors_are_always_counted_and_only_a_real_rise_is_red(before, after, errors, red):
    comparison = compare(*(sampled_run(each, min_agreement=0.6) for each in (after, before)))
    counted = comparison.errored_samples
    assert (counted.errors, counted.samples, comparison.exit_code) == (errors, 50, int(red))
    assert (counted.sentence in comparison.notes) is not red


def test_errors_are_counted_with_no_baseline():
    counted = compare(sampled_run(["111EE", "11111"], min_agreement=0.6), None).errored_samples
    assert counted.sentence == "2 of 10 samples errored, which min_agreement forgives; in c0"


def test_a_run_with_no_errors_says_nothing_of_them():
    run = sampled_run(["11111"], min_agreement=0.6)
    assert compare(run, run).notes == ()
