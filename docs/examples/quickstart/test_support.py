import pytest
from bot import Bot

import digline
from digline.checks import Contains, Length


@pytest.fixture(scope="module")
def bot():
    return Bot()


def mentions_expected(output, case):
    return case.expected in output


@digline.suite(
    cases="cases.csv", checks=[Contains("Northwind"), Length(maximum=400), mentions_expected]
)
def test_support(case, bot):
    return bot.answer(case.vars["question"])
