"""Add "Avoid numbers." to prompt.txt, and run `pytest` and then `digline blame`."""

import pytest
from bot import Bot

import digline
from digline.checks import Contains, Length


@pytest.fixture(scope="module")
def bot():
    return Bot()


@digline.suite("cases.csv", [Contains(), Length(maximum=400)], replay=True, answers="repository")
def test_support(case, bot):
    return bot.answer(case.vars["question"])
