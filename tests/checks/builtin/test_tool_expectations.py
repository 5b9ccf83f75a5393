"""Expected calls and arguments that come from each case's own data."""

import pytest

from digline import Response, ToolCall
from digline.checks import ToolCalledWith, ToolNotCalled, ToolsCalled
from digline.core.records.tool_steps import WANTED, numbered_diff

ANSWER = Response(
    "Done.", tool_calls=[ToolCall("find", {"id": 7}), ToolCall("find", '{"id": 8}'), "pay"]
)
EIGHT = {"tool": "find", "arguments": {"id": 8}}


@pytest.mark.parametrize(
    ("expected", "match", "status"),
    [
        ("find, find; pay", "exact", "pass"),
        ('["find", {"tool": "find", "arguments": {"id": 8}}, "pay"]', "exact", "pass"),
        ([EIGHT, "find", "pay"], "exact", "fail"),
        (["pay", "find", EIGHT], "any_order", "pass"),
        ([EIGHT, EIGHT, "pay"], "any_order", "fail"),
        ([EIGHT, "pay"], "subsequence", "pass"),
        (["pay", EIGHT], "subsequence", "fail"),
        ("[]", "exact", "fail"),
        ("[]", "subsequence", "error"),
        (None, "exact", "error"),
        ('["find"', "exact", "error"),
        ([{"tool": "find", "argumnts": {}}], "subsequence", "error"),
        ([{"tool": "pay", "arguments": {}}], "subsequence", "error"),
    ],
)
def test_the_expected_calls_are_the_cases_own(expected, match, status):
    assert ToolsCalled(match=match)(ANSWER, expected=expected).status == status
    assert ToolsCalled("case.vars.t", match)(ANSWER, vars={"t": expected}).status == status


@pytest.mark.parametrize(
    ("arguments", "cell", "status"),
    [
        ({"id": "case.vars.cell"}, "8", "pass"),
        ({"id": "case.vars.cell"}, "9", "fail"),
        ({"id": "case.vars.cell"}, "", "error"),
        ({"id": "case.vars.other"}, "8", "error"),
        ("case.vars.cell", '{"id": 7}', "pass"),
        ("case.vars.cell", '{"id": "7"}', "fail"),
        ("case.vars.cell", "id=7", "error"),
    ],
)
def test_the_expected_arguments_are_the_cases_own(arguments, cell, status):
    check = ToolCalledWith("case.vars.tool", arguments)
    assert check(ANSWER, vars={"tool": "find", "cell": cell}).status == status


@pytest.mark.parametrize(("cell", "status"), [("rm|pay", "fail"), ("rm", "pass"), ("", "error")])
def test_the_forbidden_tools_are_the_cases_own(cell, status):
    assert ToolNotCalled("case.vars.never")(ANSWER, vars={"never": cell}).status == status


def test_a_failure_has_the_steps_to_diff_with_where_no_approved_answer_is_at_hand():
    grade = ToolsCalled(["find", {"tool": "find", "arguments": {"id": 9}}, "pay"])(ANSWER)
    assert grade.reason.endswith("step 2 is not expected: find(id=8); find(id=9) is missing")
    assert list(numbered_diff(grade.metadata[WANTED], ["find(id=7)", "find(id=8)", "pay"])) == [
        "  1 find(id=7)",
        "-   find(id=9)",
        "+ 2 find(id=8)",
        "  3 pay",
    ]
