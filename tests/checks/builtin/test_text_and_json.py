import functools

import numpy
import pytest

import digline
from digline import Case, Score, UsageError
from digline.checks import (
    Affix,
    Contains,
    Equals,
    IsJson,
    JsonSchema,
    Length,
    Levenshtein,
    NotContains,
    Regex,
)
from digline.suites.suite import Suite

SCHEMA = JsonSchema({"type": "object", "required": ["a"]})


@pytest.mark.parametrize(
    ("check", "output", "expected", "status", "score"),
    [
        (Equals(), {"a": [1.0]}, {"a": [1]}, "pass", 1),
        (Equals(), [True], [1], "fail", 0),
        (Equals(), "a", None, "error", None),
        (Contains("STRASSE", case_sensitive=False), "die Straße", None, "pass", 1),
        (Contains(), "a needle", "needle", "pass", 1),
        (Contains(), "a needle", "", "error", None),
        (Contains("a"), {"a": 1}, None, "error", None),
        (NotContains("Sorry"), "Sorry!", None, "fail", 0),
        (NotContains("Sorry"), None, None, "error", None),
        (Affix("bye", at="end"), "goodbye", None, "pass", 1),
        (Affix("bye"), "goodbye", None, "fail", 0),
        (Regex(r"\d{3}"), "room 101.", None, "pass", 1),
        (Length(minimum=2, maximum=2, unit="words"), " two\nwords ", None, "pass", 1),
        (Length(maximum=2), "abc", None, "fail", 0),
        (Levenshtein(), "kitten", "sitting", "fail", 0.571429),
        (Levenshtein(threshold="1/2"), "kitten", "sitting", "pass", 0.571429),
        (IsJson(), "NaN", None, "fail", 0),
        (IsJson("array"), "{}", None, "fail", 0),
        (IsJson("object"), ' {"a": 1} ', None, "pass", 1),
        (IsJson(accepts=["text"]), {"a": 1}, None, "error", None),
        (SCHEMA, '{"a": 1}', None, "pass", 1),
        (SCHEMA, {"b": 1}, None, "fail", 0),
        (SCHEMA, "prose", None, "fail", 0),
    ],
)
def test_a_check_called_alone(check, output, expected, status, score):
    grade = check(output, expected=expected)
    assert (grade.status, grade.score, bool(grade)) == (status, score, status == "pass")


@pytest.mark.parametrize(
    "make",
    [
        lambda: Contains(""),
        lambda: Contains("a", threshold=0),
        lambda: Contains("a", threshold=1.5),
        lambda: Contains("a", tolerance=float("nan")),
        lambda: Regex("("),
        lambda: Regex(".*"),
        lambda: Length(),
        lambda: Length(minimum=3, maximum=2),
        lambda: Affix("a", at="middle"),
        lambda: JsonSchema({"title": "anything"}),
        lambda: JsonSchema({"type": "thing"}),
        lambda: JsonSchema({"$ref": "https://example.com/schema"}),
        lambda: digline.check(lambda output, case, third: True),
    ],
)
def test_a_check_that_is_wrong_or_cannot_fail_is_refused(make):
    with pytest.raises(UsageError):
        make()


@pytest.mark.parametrize(
    ("returned", "score"),
    [
        (True, 1),
        (numpy.True_, 1),
        (numpy.float32(0.5), 0.5),
        (Score(1 / 3, "why"), 0.333333),
        *((bad, None) for bad in (None, float("nan"), 1.1, -1, "yes", [], Score(float("inf")))),
    ],
)
def test_only_a_score_from_0_to_1_counts(returned, score):
    assert digline.check(lambda output: returned)("answer").score == score


def test_a_function_gets_its_arguments_by_name_or_by_place():
    case = Case("a", expected="x")
    assert digline.check(lambda answer, row: answer == row.expected)("x", case)
    assert digline.check(lambda case, response, n=1: response.output == case.expected * n)(
        "x", case
    )


def test_a_digest_follows_the_definition_and_not_the_rule():
    def longer(output, than):
        return len(output) > than

    def digest(check):
        return check.rule().digest

    assert digest(Contains("a")) == digest(Contains("a", name="b", threshold=0.5, strict=True))
    different = [
        Contains("a"),
        Contains("b"),
        NotContains("a"),
        digline.check(functools.partial(longer, than=1)),
        digline.check(functools.partial(longer, than=2)),
        digline.check(functools.partial(longer, than=2), version=2),
    ]
    assert len(set(map(digest, different))) == len(different)


def test_repeated_names_are_numbered_and_quote_no_parameter():
    suite = Suite([Case("a")], [Contains("secret"), Contains("other"), Affix("x")], name="s")
    assert [rule.name for rule in suite.rules.checks] == ["contains", "contains_2", "starts_with"]
