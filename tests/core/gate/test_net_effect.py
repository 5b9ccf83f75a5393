"""What a comparison says of gains, and of runs with cases on both sides."""

from msgspec.structs import replace

from digline.core.gate.suite import compare
from tests.support.documents import sampled_run


def notes(before, after, **groups):
    comparison = compare(sampled_run(after, groups), sampled_run(before, groups))
    return comparison, [f.sentence for f in comparison.findings] + list(comparison.notes)


def test_a_rise_that_chance_explains_is_not_a_gain():
    comparison, said = notes(["11110", "11011", "11111"], ["11111"] * 3)
    assert (comparison.counts, said) == ({"unchanged": 3}, [])


def test_known_failures_that_rose_are_a_gain_though_they_still_fail():
    comparison, [said] = notes(["10000"] * 8, ["11110"] * 8)
    assert (comparison.counts, comparison.exit_code) == ({"known": 8}, 0)
    assert said.startswith("ok rose 60.0 points over 8 cases")


def test_a_red_run_with_cases_on_both_sides_gives_the_net_over_all_of_them():
    comparison, [said, _] = notes(["1", "1", "1", "0", "1"], ["0", "0", "0", "1", "1"])
    assert comparison.counts == {"worse": 3, "better": 1, "unchanged": 1}
    assert said.startswith("net effect: ok fell 40.0 points over 5 cases")


def test_gains_that_only_offset_losses_are_no_gain():
    broken = "00000+" + "0" * 35
    comparison, said = notes(["11111"] * 6 + ["00000"] * 6, [broken] * 6 + ["11111"] * 6)
    assert comparison.counts == {"worse": 6, "better": 6}
    assert said[0] == "net effect: ok is level over 12 cases"


def test_a_red_run_with_losses_alone_has_no_net():
    assert notes(["1", "1"], ["0", "1"])[1] == []


SLIPPED = "11110+" + "1" * 10


def test_a_slip_that_lies_mostly_in_one_group_names_it():
    after = [SLIPPED] * 9 + ["11111"] * 21
    _, [said] = notes(["11111"] * 30, after, billing=range(8), shipping=range(8, 20))
    assert ", mostly in group billing; most in c0, c1, c2 and 6 more" in said


def test_a_slip_that_is_even_names_no_group_however_large():
    _, [said] = notes(["11111"] * 12, [SLIPPED] * 12, billing=range(9), shipping=range(9, 12))
    assert said.startswith("ok fell 20.0 points")
    assert "group" not in said


def test_a_shard_says_nothing_of_the_whole():
    run = sampled_run(["11111"] * 8)
    shard = replace(run, header=replace(run.header, shard=(1, 2)))
    assert compare(shard, sampled_run(["10000"] * 8)).net == ()
