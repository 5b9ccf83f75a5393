"""The short way to a result, for a case with one sample, gives what the long way gives."""

import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from digline import Case
from digline.core.gate.case import Gate
from digline.core.gate.model_refusals import declined_places
from digline.core.records.case import own_copy
from digline.core.records.documents import CheckRule, Grade
from digline.core.records.verdicts import fold, verdict_of_one
from tests.support.documents import RULES, baseline_of, case_of

SCORES = st.floats(0, 1).map(lambda score: round(score, 6))
GRADES = st.builds(
    Grade,
    st.just("ok"),
    st.just("pass"),
    SCORES,
    measured=st.none() | st.floats(0, 1e6),
    metadata=st.none() | st.dictionaries(st.sampled_from("ab"), st.integers(0, 9) | st.just("x")),
    declined=st.booleans(),
)


@settings(deadline=None, database=None)
@given(GRADES, SCORES, st.booleans(), st.sampled_from([None, 0.6, 1.0]))
def test_one_grade_gives_the_verdict_that_folding_it_gives(grade, threshold, strict, agreement):
    rule = CheckRule("ok", "d1", threshold, strict=strict)
    folded = replace(fold(rule, [grade], agreement), declined=declined_places([grade]))
    assert verdict_of_one(rule, grade) == folded


def test_a_later_result_of_a_case_is_judged_anew():
    gate = Gate(RULES, baseline_of(a=1))
    outcomes = [gate.compare_case(case_of("a", score)).outcome for score in (1, 0, None, 1)]
    assert outcomes == ["unchanged", "worse", "error", "unchanged"]


def test_a_call_gets_an_equal_frozen_case_with_lists_of_its_own():
    case = Case("a", vars={"said": ["hi"]}, expected=[["x"]], metadata={"k": {}}, group="g")
    twin = own_copy(case)
    assert type(twin) is Case
    assert twin == case
    with pytest.raises(dataclasses.FrozenInstanceError):
        twin.id = "b"
    twin.vars["said"].append("more")
    twin.expected[0].clear()
    twin.metadata["k"]["new"] = 1
    assert (case.vars, case.expected, case.metadata) == ({"said": ["hi"]}, [["x"]], {"k": {}})
