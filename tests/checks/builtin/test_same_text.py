"""Text that reads the same scores the same."""

import re
import unicodedata

import pytest

from digline.checks import Affix, Contains, Equals, Length, Levenshtein, NotContains, Regex

TYPED = 'Malmö can\'t wait "10 days"'
SPELLINGS = [
    unicodedata.normalize("NFD", TYPED),
    "Malmö can’t wait \u201c10 days\u201d",
    TYPED.replace(" ", "\u00a0"),
    TYPED.replace("10 ", "10\u202f"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_either_side_may_be_spelled_another_way(spelling):
    for answer, wanted in ((spelling, TYPED), (TYPED, spelling)):
        assert Contains(wanted)(f"Well, {answer}.")
        assert Contains(wanted.upper(), case_sensitive=False)(answer)
        assert NotContains(wanted)(answer).status == "fail"
        assert Affix(wanted, at="end")(answer)
        assert Equals()(answer, expected=wanted)
        assert Equals()({"a": [answer]}, expected={"a": [wanted]})
        assert Levenshtein()(answer, expected=wanted).score == 1
    assert Regex(r'^Malmö can’t \w+ "\d+ days"$')(spelling)
    assert Length(len(TYPED), len(TYPED))(spelling)


def test_a_check_that_is_about_a_mark_sees_that_mark_alone():
    for check in (NotContains("’"), Regex("^[^’]*$"), Regex(r"^[\x00-\x7f]*$")):
        assert [check(text).status for text in ("can't", "can’t")] == ["pass", "fail"]


def test_a_compiled_pattern_keeps_its_flags():
    assert Regex(re.compile("^b.c", re.I | re.M | re.S))("a\nB\nc")
    assert not Regex(re.compile(r"\w", re.ASCII))("é")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("退款将在十天内到账。", 9),
        ("iPhone 15を返品します", 8),
        ("환불은 열흘 걸립니다", 3),
        ("a - b", 3),
    ],
)
def test_words_are_counted_in_scripts_without_spaces(text, words):
    assert Length(words, words, "words")(text)


def test_words_that_only_a_dictionary_can_count_are_not_counted_as_one():
    grade = Length(maximum=3, unit="words")("การคืนเงินจะใช้เวลาสิบวัน")
    assert grade.status == "error"
    assert 'unit = "characters"' in grade.failure.headline


@pytest.mark.parametrize(
    ("answer", "expected", "status"),
    [
        (15, "15", "pass"),
        ("15\n", 15, "pass"),
        (15.0, "15", "pass"),
        (16, "15", "fail"),
        ("fifteen", 15, "fail"),
        (True, "TRUE", "pass"),
        (1, "true", "fail"),
        ('{"size": "L"}', {"size": "L"}, "pass"),
        ({"size": "L"}, '{"size": "L"}', "pass"),
        ('{"a":1,"b":2}', '{"b": 2, "a": 1}', "pass"),
        ({"size": "M"}, '{"size": "L"}', "fail"),
        ("1.10", "1.1", "fail"),
        ("[" * 5000, [], "fail"),
        ("Urgent", "urgent", "fail"),
        ("urgent\n", "urgent", "fail"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_equals_compares_text_with_a_value_by_what_it_spells(answer, expected, status):
    assert Equals()(answer, expected=expected).status == status


def test_equals_can_ignore_case_and_outer_space():
    assert Equals(case_sensitive=False)("Urgent", expected="urgent")
    assert Equals(strip=True)(" urgent\n", expected="urgent")
    assert not Equals(case_sensitive=False, strip=True)("ur gent", expected="urgent")


@pytest.mark.parametrize(
    ("answer", "expected", "status"),
    [
        ("It is 15.", 15, "pass"),
        ("It is 15.", 15.0, "pass"),
        ("It is 150.", 15, "fail"),
        ("In Rome.", ["Roma", "Rome"], "pass"),
        ("In Milan.", ["Roma", "Rome"], "fail"),
        ("In Rome.", [], "error"),
        ("In Rome.", ["Roma", ""], "error"),
        ("True", True, "error"),
    ],
)
def test_contains_takes_a_number_or_a_list_of_accepted_answers(answer, expected, status):
    assert Contains()(answer, expected=expected).status == status
    opposite = {"pass": "fail", "fail": "pass", "error": "error"}[status]
    assert NotContains()(answer, expected=expected).status == opposite


@pytest.mark.parametrize(
    ("needle", "answer", "whole"),
    [
        ("10 days", "in 110 days", False),
        ("10 days", "in 2.10 days", False),
        ("10 days", "in 110 days, or **10 days**.", True),
        ("10 days", "in 5-10 days", True),
        ("10", "10,000 or 10.5 or -10", False),
        ("10", "-10", False),
        ("10", "需要10天", True),
        ("no", "I know nothing", False),
        ("no", "_no_, thanks", True),
        ("कम", "कमी", False),
        ("退款", "您的退款已到账", True),
    ],
)
def test_contains_can_match_whole_words_and_numbers(needle, answer, whole):
    assert Contains(needle)(answer)
    assert bool(Contains(needle, whole_words=True)(answer)) == whole


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_backtracking_pattern_obeys_the_time_out(project, concurrency):
    project.suite(ids=["slow", "quick"], checks='[Regex(r"^(a|aa)+$")]', settings="timeout=0.5")
    project.answers(slow="a" * 80 + "b", quick="aaa")
    result = project.spawn(f"--digline-concurrency={concurrency}")
    result.stdout.fnmatch_lines(["*timed out*", "support: 1 could not be judged, 1 new*"])
