from decimal import Decimal

import pytest

from digline import UsageError
from digline.checks import Number, Repeated


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (72, "72"),
        ("3 times 24 is **72**.", 72),
        ("72.0", "She sold 48 + 24.\n#### 72"),
        ("It costs $1,234.50", Decimal("1234.5")),
        ("Costa 1.234,50 €", 1234.5),
        ("1.234.567", 1234567),
        ("1\u202f234,5", 1234.5),
        ("3,5", 3.5),
        ("0,125", 0.125),
        ("a loss of -$5", -5),
        ("−5 °C", -5),
        ("5-10", 10),
        (".5", 0.5),
        ("6.02e23", 6.02e23),
        ("答案是７２。", 72),
        ("40 m2", 40),
    ],
)
def test_the_last_number_of_the_answer_counts(answer, expected):
    assert Number()(answer, expected=expected)
    assert Number()(answer, expected=7).status == "fail"


@pytest.mark.parametrize(
    ("check", "answer", "expected", "status"),
    [
        (Number(tolerance=0.1), 1.1, 1, "pass"),
        (Number(tolerance=0.1), 1.11, 1, "fail"),
        (Number(tolerance=5), "95", 100, "pass"),
        (Number(tolerance=0.01, relative=True), -1010, -1000, "pass"),
        (Number(tolerance=0.01, relative=True), -1011, -1000, "fail"),
        (Number(), "I do not know", 1, "fail"),
        (Number(), True, 1, "fail"),
        (Number(), "1", "many", "error"),
    ],
)
def test_a_number_may_be_within_a_tolerance(check, answer, expected, status):
    assert check(answer, expected=expected).status == status


def test_the_tolerance_defines_the_check_and_does_not_loosen_the_gate():
    tight, loose = Number(tolerance=0.5).rule(), Number(tolerance=5).rule()
    assert tight.digest != loose.digest
    assert tight.tolerance == Repeated(Number(tolerance=5), 2).tolerance == 0
    with pytest.raises(UsageError):
        Number(tolerance=-1)
