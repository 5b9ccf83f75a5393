"""Which scores a promotion keeps in a sampled suite."""

import pytest
from msgspec.structs import replace

from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import Artifact, CheckRule, Grade, Run
from digline.core.records.verdicts import fold
from tests.support.documents import NOW, sampled_run

LATER = "20260202-000000-0000"
CLEARED = "+" + "1" * 35
STEADY = ["11111"] * 10
FLAKY = ["11010"] * 30


def later(run, **header):
    return Run(replace(run.header, key=LATER, **header), run.cases)


def replaced(before, after, **header):
    """The cases whose lines change when the patterns `after` are promoted over those `before`."""
    first = sampled_run(before)
    first = Run(replace(first.header, settings={"temperature": 0}), first.cases)
    old = to_baseline(first, None, NOW)
    run = later(sampled_run(after), **{"settings": {"temperature": 0}, **header})
    new = to_baseline(run, old, NOW) or old
    changed = [id for id in new.cases if new.entries[id] != old.entries[id]]
    assert all(
        new.cases[id].verdicts[0].scores == run.cases[id].verdicts[0].scores for id in changed
    )
    return set(changed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("11111", "11100" + CLEARED),
        ("11111", "10100+" + "10" * 20),
        ("11111", "11110"),
        ("11010", "11111"),
        ("11010", "01011"),
        ("1" * 20, "11111"),
    ],
    ids=["noise", "doubt", "unconfirmed dip", "lucky", "reordered", "shallower"],
)
def test_chance_changes_no_line(before, after):
    assert replaced([before, *FLAKY], [after, *FLAKY]) == set()


@pytest.mark.parametrize(
    ("before", "after"),
    [("11111", "00000+" + "0" * 10), ("11111", "00000"), ("00000", "11111"), ("11111", "1" * 20)],
    ids=["broken", "spared", "fixed", "deepened"],
)
def test_a_real_change_replaces_that_case_alone(before, after):
    assert replaced([before, "11111", *FLAKY], [after, "11110" + CLEARED, *FLAKY]) == {"c0"}


def test_a_fixed_case_is_approved_at_three_samples():
    assert replaced(["000", "111"], ["111", "111"]) == {"c0"}


@pytest.mark.parametrize("rose", [True, False])
def test_when_a_check_moved_the_verdicts_that_went_the_other_way_are_replaced_too(rose):
    low, high = ["11100"] * 20 + ["11111"], ["11111"] * 20 + ["11110"]
    before, after = (low, high) if rose else (high, low)
    assert len(replaced(before + STEADY, [each + CLEARED for each in after] + STEADY)) == 21


def test_other_settings_replace_the_scores():
    after = ["11110" + CLEARED, "11111"]
    assert replaced(["11111"] * 2, after, settings={"temperature": 1}) == {"c0", "c1"}


def graded(score):
    run, rule = sampled_run(STEADY), CheckRule("ok", "d1", 0.5, tolerance=0.05)
    verdict = fold(rule, [Grade("ok", "pass", score + n / 1000) for n in range(5)])
    cases = {id: replace(case, verdicts=(verdict,)) for id, case in run.cases.items()}
    return Run(replace(run.header, rules=replace(run.header.rules, checks=(rule,))), cases)


def test_steps_within_the_tolerance_do_not_lower_the_bar():
    baseline = to_baseline(graded(0.9), None, NOW)
    assert compare(graded(0.86), baseline).exit_code == 0
    assert to_baseline(later(graded(0.86)), baseline, NOW) is None
    assert compare(graded(0.82), baseline).exit_code == 1


def test_a_green_edit_of_an_artifact_changes_no_line_unless_it_is_pinned():
    def with_prompt(digest, pinned):
        return later(sampled_run(STEADY), artifacts=(Artifact("prompt.txt", digest, pinned),))

    for pinned in (False, True):
        baseline = to_baseline(with_prompt("one", pinned), None, NOW)
        assert (to_baseline(with_prompt("two", pinned), baseline, NOW) is not None) == pinned
