"""What any data file may hold: JSON's values, nested no deeper than code can follow."""

from __future__ import annotations

import datetime
import math
from typing import Any

from digline.core.basics.values import DEEPEST
from digline.suites.table import Keys

TOO_DEEP = f"a value is nested too deeply (the limit is {DEEPEST} levels)"


def first_flaw(value: Any, keys: Keys = ()) -> tuple[Keys, str] | None:
    """The way to a value that cannot be taken, and why."""
    if isinstance(value, dict | list):
        if len(keys) >= DEEPEST:
            return keys, TOO_DEEP
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) is not str and (flaw := first_flaw(item, (*keys, key))):
                return flaw
    elif isinstance(value, float) and not math.isfinite(value):
        return keys, "a number must be finite: NaN and Infinity are not JSON"
    elif isinstance(value, datetime.date | datetime.time):
        return keys, "a date or a time must be in quotes"
    return None
