"""The searches, on a simulated model. tests/benchmarks/ablation.py has the full figures."""

import random

import pytest

from digline.core.ablation.blame import Blame
from digline.core.ablation.coverage import Coverage
from digline.core.ablation.search import Subject, confirm
from tests.benchmarks.ablation import EDITS, blame, coverage, drift, named, simulate


def blamed(is_broken, cases="a"):
    found = Blame([Subject([case], EDITS, 0.95, 0.1) for case in cases])
    simulate(found.search(), lambda probe: not is_broken(probe), random.Random(0))
    return [(sorted(each.edits), each.cases) for each in found.culprits], found.unexplained


def test_one_edit_is_found_cheaply_and_further_cases_cost_little():
    chance = random.Random(1)
    one, ten = ([blame(chance, {"edit5"}, cases) for _ in range(100)] for cases in (1, 10))
    assert sum(named(found) == {"edit5"} for found, _ in one) >= 95
    alone, together = (sum(samples for _, samples in rows) / 100 for rows in (one, ten))
    assert alone <= 45 and (together - alone) / 9 < 10


def test_edits_that_break_a_case_only_together_are_all_named():
    guilty = {"edit0", "edit3", "edit7"}
    assert blamed(lambda probe: guilty <= probe.edits) == ([(sorted(guilty), ["a"])], {})


def test_edits_that_each_break_a_case_are_each_named():
    culprits, _ = blamed(lambda probe: {"edit1", "edit6"} & probe.edits)
    assert culprits == [(["edit1"], ["a"]), (["edit6"], ["a"])]


def test_each_case_gets_its_own_culprit():
    guilty = {"a": "edit2", "b": "edit4", "c": "edit2"}
    culprits, _ = blamed(lambda probe: guilty[probe.case] in probe.edits, "abc")
    assert culprits == [(["edit2"], ["a", "c"]), (["edit4"], ["b"])]


def test_no_edit_is_named_when_none_matters():
    assert blamed(lambda probe: True) == ([], {"a": "fails_without_edits"})
    assert blamed(lambda probe: False) == ([], {"a": "passes_now"})


def test_a_mix_that_the_provider_rejects_confirms_nothing():
    search = confirm(Subject(["a"], EDITS, 0.95, 0.1), "edit0", (), 200)
    next(search)
    search.send([True, False])
    with pytest.raises(StopIteration) as end:
        search.send([None, False])
    assert end.value.value is None


def test_an_innocent_edit_is_confirmed_within_the_bound_at_any_rate():
    chance = random.Random(2)
    for rate in (0.2, 0.5, 0.8):
        confirmed = []

        def test(confirmed=confirmed):
            confirmed.append((yield from confirm(Subject(["a"], EDITS, 0.95, 0.1), "e", (), 20)))

        for _ in range(1000):
            simulate(test(), lambda probe, rate=rate: rate, chance)
        assert sum(map(bool, confirmed)) <= 1000 / 20


def test_a_drift_is_traced_to_its_edit():
    chance = random.Random(3)
    assert sum(named(drift(chance, {"edit2"})[0]) == {"edit2"} for _ in range(20)) >= 18


def test_coverage_classes_instructions_rightly_within_three_runs():
    chance = random.Random(4)
    right, samples = zip(*(coverage(chance) for _ in range(10)), strict=True)
    assert sum(right) / 10 >= 0.93 and max(samples) <= 1500


def test_instructions_that_say_the_same_hide_each_other_and_no_third():
    found = Coverage([Subject([case], EDITS, 0.95, 0.15) for case in ("a", "broken")])

    def rate(probe):
        lost = {"edit1", "edit2"} <= probe.edits or "edit5" in probe.edits
        return not (lost or probe.case == "broken")

    simulate(found.search(), rate, random.Random(0))
    assert ({key: each.case for key, each in found.guards.items()}, found.failing) == (
        {"edit5": "a"},
        ["broken"],
    )
