"""Validation of the numbers and names that users write, and digests of their values."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import msgspec

from digline.core.basics.cells import WrittenFloat
from digline.core.basics.refusal import UsageError

LONGEST_NAME = 1000
DEEPEST = 100
#: Python neither writes nor reads a longer integer.
MOST_DIGITS = 4299


def number(value: object, what: str, *, positive: bool = False) -> float:
    """A finite number that is not negative."""
    if isinstance(value, Decimal) and value.is_finite():
        value = float(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not 0 <= value < 1e300
        or (positive and value == 0)
    ):
        raise UsageError(
            f"{what} must be a number {'above 0' if positive else 'of 0 or more'}", key=what
        )
    return float(value)


def count(value: object, what: str, *, least: int = 1, most: float = math.inf) -> int:
    """A whole number in a range."""
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"{what} must be a whole number {bounds}", key=what)
    return value


def ratio(value: object, what: str) -> float:
    """A number from 0 to 1, or a fraction written as "2/3", rounded as scores are."""
    if isinstance(value, str) and (parts := re.fullmatch(r" *(\d{1,9}) */ *(\d{1,9}) *", value)):
        value = int(parts[1]) / int(parts[2]) if int(parts[2]) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise UsageError(
            f'{what} must be a number from 0 to 1, or a fraction such as "2/3"', key=what
        )
    return round(float(value), 6)


def flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"{what} must be true or false", key=what)
    return value


def text(value: object, what: str) -> str:
    """Text that is not blank."""
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{what} must be text that is not empty", key=what)
    return value


def name(value: object, what: str) -> str:
    """Text that can stand on one line of a terminal or of a baseline."""
    checked = text(value, what)
    if len(checked) > LONGEST_NAME or _UNPRINTABLE.search(checked):
        raise UsageError(
            f"{what} must be one line of at most {LONGEST_NAME} characters, none of them "
            "a control character",
            key=what,
        )
    return checked


_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def choice(value: object, what: str, *allowed: str) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise UsageError(f"{what} must be one of: {', '.join(allowed)}", key=what)
    return value


def _simplify(value: object) -> object:
    if isinstance(value, PurePath):
        return value.as_posix()
    for method in ("model_dump", "tolist"):  # pydantic and numpy
        if callable(convert := getattr(type(value), method, None)):
            return convert(value)
    for base in (str, int, float):
        if isinstance(value, base):
            return base(value)
    raise TypeError(f"{type(value).__name__} is not a JSON value")


_NESTS = (dict, list, tuple)
_TOO_LARGE = 10**MOST_DIGITS


def plain(value: object, what: str) -> Any:
    """A copy of `value` made of JSON's types alone."""
    if type(value) is str or value is None:
        return value
    try:
        copy = msgspec.to_builtins(value, str_keys=True, order="deterministic", enc_hook=_simplify)
    except (TypeError, ValueError, RecursionError) as exc:
        raise UsageError(f"{what} must hold only JSON values", key=what, private=str(exc)) from None
    if type(copy) is dict:
        _check_readable(copy.values(), what, 1)
    else:
        _check_readable([copy], what, 0)
    return copy


def _check_readable(items: Collection[Any], what: str, depth: int) -> None:
    """Refuse what could be written and then not read, as it overflows its reader's stack, say."""
    if items and depth > DEEPEST:
        raise UsageError(f"{what} is nested more than {DEEPEST} levels deep", key=what)
    for each in items:
        kind = type(each)
        if kind in _NESTS:
            _check_readable(each.values() if kind is dict else each, what, depth + 1)
        elif kind is int and abs(each) >= _TOO_LARGE:
            raise UsageError(
                f"{what} has an integer of {MOST_DIGITS + 1:,} digits or more", key=what
            )


def levels(value: object) -> Iterator[list[Any]]:
    """A plain value, then what it holds, then what that holds, and so on."""
    level: list[Any] = [value]
    while level:
        yield level
        parts = [
            each.values() if type(each) is dict else each for each in level if type(each) in _NESTS
        ]
        level = [item for part in parts for item in part]


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, WrittenFloat):
        return repr(value)
    return json.dumps(plain(value, "a case's value"), ensure_ascii=False)


def digest(value: object) -> str:
    """Sixteen hex digits that change when the plain `value` does, whatever its key order."""
    try:
        data = msgspec.json.encode(value, order="sorted")
    except UnicodeEncodeError:
        data = ascii(value).encode()
    return digest_bytes(data)


def digest_bytes(data: bytes) -> str:
    """The digest of a file's content. Line endings do not count, since git rewrites them."""
    return hashlib.blake2b(data.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()
