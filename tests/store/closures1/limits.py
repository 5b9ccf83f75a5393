"""The suite that wrote `store/` in format 1, when a function's digest covered only its name."""

import os

import digline
from digline.checks import Mean


def max_words(n):
    def short(output):
        return len(output.split()) <= n

    return short


LIMIT = int(os.environ.get("LIMIT", 5))
CASES = [digline.Case("plain"), digline.Case("own", checks=[max_words(1)])]
CHECKS = [max_words(LIMIT), lambda output: "Hello" in output, lambda output: "Bye" in output]


@digline.suite(CASES, CHECKS, aggregates=[Mean("lambda_2", threshold=0.5)])
def test_limits(case):
    return os.environ.get("ANSWER", "Hello there")
