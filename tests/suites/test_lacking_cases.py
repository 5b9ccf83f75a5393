"""A case that lacks what a check needs is refused before any call."""

import pytest

from digline import Case, UsageError
from digline.checks import (
    Contains,
    Equals,
    Faithfulness,
    Levenshtein,
    NotContains,
    Number,
    Repeated,
)
from digline.suites.required_fields import refuse_lacking_cases
from digline.suites.suite import Suite
from digline.targets import Command


@pytest.mark.parametrize(
    "check",
    [Equals(), Contains(), NotContains(), Levenshtein(), Number(), Repeated(Contains(), 2)],
    ids=lambda check: check.type,
)
def test_the_refusal_names_the_check_and_the_cases(check):
    cases = [Case("a", expected="1"), Case("b")]
    with pytest.raises(UsageError, match=rf"check {check.label} of suite s .* 1 case \(b\)"):
        refuse_lacking_cases(Suite(cases, [check], name="s"), "ab")


def test_a_file_with_its_own_name_for_expected_costs_no_call(project):
    project.write("cases.csv", "Question,Best Answer\nWhy?,Because\nHow?,So\n")
    project.suite(cases='"cases.csv"', checks="[Contains()]")
    result = project.pytest()
    result.stderr.fnmatch_lines(["*finds no expected text in 2 cases*`columns`*"])
    assert result.ret != 0
    assert project.calls() == []


def test_a_lacking_case_stops_nothing_once_it_is_suspended_or_left_out(project):
    cases = '[Case("full", expected="Hello"), Case("blank")]'
    project.suite(cases=cases, checks="[Contains()]")
    assert (project.pytest().ret, project.calls()) == (4, [])
    assert project.pytest("-k", "full").ret == 0
    project.suite(cases=cases, checks="[Contains()]", settings="suspended={'blank': 'later'}")
    assert project.pytest().ret == 0


def test_a_case_needs_context_only_where_the_target_can_report_none():
    def refuse(target):
        check = Repeated(Faithfulness(print, threshold=1), 2)
        refuse_lacking_cases(Suite([Case("a")], [check], name="s", target=target), "a")

    refuse(None)
    refuse(Command(["app"], output_path="text", context_path="passages"))
    with pytest.raises(UsageError, match="finds no context in 1 case"):
        refuse(Command(["app"]))
