"""Parses a TOML file, and finds the line of a key, which tomllib does not keep."""

from __future__ import annotations

import bisect
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from digline.core.basics.cells import parse_float, with_plain_floats
from digline.core.basics.refusal import UsageError
from digline.core.basics.values import DEEPEST
from digline.suites.case_files.nesting import TOO_DEEP, first_flaw
from digline.suites.table import Keys, SettingsTable, key_path
from digline.system.files import read_text

LARGEST_SUITE = 10_000_000

# Strings and comments, in which brackets do not count, then what gives a file its shape.
_TOKEN = re.compile(
    r'''"""(?:[^\\"]|\\.|"(?!""))*+"{0,5}|"(?:[^\\"\n]|\\.)*+"?'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*|[\[\]{}.,=\n]""",
    re.S,
)


def read_toml(path: Path) -> SettingsTable:
    text = read_text(path, largest=LARGEST_SUITE)
    ends = list(_statement_ends(text, path))

    def locate(keys: Keys, key: str | None) -> str:
        line = _line_of((*keys, key) if key else keys, text, ends) or _line_of(keys, text, ends)
        return ", ".join(filter(None, [str(path), f"line {line}" if line else "", key_path(keys)]))

    data = _parse(text, path)
    if flaw := first_flaw(data):
        raise UsageError(f"{path}, line {_line_of(flaw[0], text, ends)}: {flaw[1]}")
    data = {key: each if key == "cases" else with_plain_floats(each) for key, each in data.items()}
    return SettingsTable(data, locate)


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=parse_float)
    except tomllib.TOMLDecodeError as exc:
        said, _, where = str(exc).rpartition(" (at ")
        found = re.fullmatch(r"(line \d+, column \d+)\)", where)
        place = found[1] if found else f"line {_line_at(len(text.rstrip()), text)}"
        raise UsageError(f"{path}, {place}: this is not valid TOML", private=said) from None
    except ValueError:
        raise UsageError(f"{path}: a number is too long") from None


def _statement_ends(text: str, path: Path) -> Iterator[int]:
    """The offsets at which the file can be cut. tomllib is slow on deep keys, so none reach it."""
    brackets = dots = 0
    for token in _TOKEN.finditer(text):
        mark = text[token.start()]
        brackets += (mark in "[{") - (mark in "]}")
        dots = 0 if mark in ",=\n" else dots + (mark == ".")
        if max(brackets, dots) > DEEPEST:
            raise UsageError(f"{path}, line {_line_at(token.start(), text)}: {TOO_DEEP}")
        if mark == "\n" and not brackets:
            yield token.end()
    yield len(text)


def _line_of(keys: Keys, text: str, ends: list[int]) -> int | None:
    """The first line of the statement that brings `keys` into the document."""
    at = bisect.bisect_left(ends, True, key=lambda end: _holds(tomllib.loads(text[:end]), keys))
    return _line_at(ends[at - 1] if at else 0, text) if keys and at < len(ends) else None


def _line_at(offset: int, text: str) -> int:
    return text.count("\n", 0, offset) + 1


def _holds(value: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            value = value[key]
    except LookupError:
        return False
    return True
