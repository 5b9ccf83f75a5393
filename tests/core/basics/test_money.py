import pytest

from digline.core.basics.money import dollars, sum_known
from digline.core.records.model_calls import Bill, add_bills
from digline.core.records.response import Usage


@pytest.mark.parametrize(
    ("usd", "text"),
    [
        (0, "$0.00"),
        (0.000105, "$0.000105"),
        (0.000149, "$0.000149"),
        (0.002, "$0.0020"),
        (0.097, "$0.0970"),
        (0.1, "$0.10"),
        (0.5, "$0.50"),
        (1234.567, "$1,234.57"),
    ],
)
def test_dollars_keep_three_digits(usd, text):
    assert dollars(usd) == text


def test_one_unknown_makes_a_sum_unknown():
    assert sum_known([0.1, 0.2]) == 0.3
    assert sum_known([0.1, None]) is None
    known = Bill(0.1, Usage(input_tokens=2))
    assert add_bills([known, known]) == Bill(0.2, Usage(input_tokens=4))
    assert add_bills([known, Bill(0.1)]) == Bill(0.2, None)
    assert add_bills([]) == Bill()
