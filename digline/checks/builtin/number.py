"""A check on the number that an answer gives."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass
from decimal import Decimal

from digline.checks.base import Check, Scored
from digline.core.basics import values
from digline.core.records.case import Case
from digline.core.records.response import Response, Score

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![A-Za-z\d]) [-−] [$€£¥]? )?
    (?<![A-Za-z\d])
    (?: (?P<english> [1-9]\d{0,2} (?:,\d{3})+ (?!\d) (?:\.\d+)? )              # 1,234.5
      | (?P<european> [1-9]\d{0,2} (?:\.\d{3})+ (?:,\d+|\.\d{3}(?!\d))         # 1.234,5
                    | [1-9]\d{0,2} (?:[\u00a0\u2009\u202f]\d{3})+ (?!\d) (?:,\d+)?
                    | \d+,\d+ )
      | (?P<plain> (?: \d+ (?:\.\d+)? | (?<![\w.])\.\d+ ) (?:[eE][-+]?\d{1,3}(?!\d))? )
    )
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Number(Check):
    """The answer is the case's `expected` number. Of a text, the last number counts.

    :param tolerance: How far from `expected` the number may be.
    :param relative: `tolerance` is a share of `expected`.
    """

    type = "number"
    kinds = ("text", "structured")
    rule_fields = ("name", "threshold", "strict")

    relative: bool = False

    def validate(self) -> None:
        distance = values.number(self.tolerance, self.about("tolerance"))
        object.__setattr__(self, "tolerance", distance)
        values.flag(self.relative, self.about("relative"))

    def lacks(self, case: Case) -> str | None:
        return "expected number" if _number_in(case.expected) is None else None

    def score(self, response: Response, case: Case) -> Scored:
        found, expected = _number_in(response.output), _number_in(case.expected)
        assert expected is not None
        if found is None:
            return Score(0, "the answer gives no number")
        allowed = Decimal(str(self.tolerance)) * (abs(expected) if self.relative else 1)
        return abs(found - expected) <= allowed or Score(0, f"{found}, and {expected} is expected")


def _number_in(value: object) -> Decimal | None:
    """A decimal, since in floats 1.1 is further than 0.1 from 1."""
    value = values.plain(value, "a number")
    if type(value) in (int, float):
        return number if (number := Decimal(str(value))).is_finite() else None
    if not isinstance(value, str) or not (last := deque(_NUMBER.finditer(value), maxlen=1)):
        return None
    found = last[0]
    if found["european"]:
        digits = re.sub(r"[^\d,]", "", found["european"]).replace(",", ".")
    else:
        digits = found["plain"] or found["english"].replace(",", "")
    return Decimal(f"-{digits}" if found["minus"] else digits)
