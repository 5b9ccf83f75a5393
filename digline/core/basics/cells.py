"""Values as data files write them: a list in a cell, and a number with its own spelling."""

from __future__ import annotations

import ast
import json
import re
import warnings
from functools import cached_property
from typing import Any

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
#: One text in a list that Python or NumPy printed.
_TEXT = rf"np\.str_\(({_QUOTED})\)|({_QUOTED})"
_TEXTS = rf"\[\s*+(?:(?:{_TEXT})(?:\s*,\s*|\s+|(?=\])))*+\]"
_CURLY = "\u2018\u2019\u201c\u201d"
_LIST_START = (
    rf"""\s*\[\s*(?:(?:{_QUOTED})(?:\s*,\s*|\s+)(?:['"]|\.\.\.)"""
    rf"""|[{_CURLY}].*?[{_CURLY}]\s*,\s*[{_CURLY}])"""
)
_ARRAY = re.compile(r"array\((\[.*\])(?:,\s*dtype=[^()]*)?\)", re.S)
JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def parse_cell(cell: object) -> Any:
    """The list or object that a cell spells, in JSON or as pandas prints it, or else the cell."""
    text = cell.strip() if isinstance(cell, str) else ""
    if array := _ARRAY.fullmatch(text):
        text = array[1]
    if not text.startswith(("[", "{")):
        return cell
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        pass
    # NumPy puts no comma between texts, and Python would read those as one.
    if re.fullmatch(_TEXTS, text):
        texts = (found[1] or found[2] for found in re.finditer(_TEXT, text))
        text = "[" + ", ".join(texts).replace("\n", "\\n") + "]"
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            value = ast.literal_eval(text)
        return json.loads(json.dumps(value)) if isinstance(value, list | dict) else cell
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell


def begins_as_list(cell: str) -> bool:
    """Whether it begins with several quoted texts, as a list does that cannot be read."""
    return bool(re.match(_LIST_START, cell))


class ListCell(str):
    """A cell that spells a list of texts. It is text, except to a check that takes several."""

    @cached_property
    def texts(self) -> list[str]:
        return list(parse_cell(self))


class WrittenFloat(float):
    """A number that prints as its file wrote it, as 3.10 does not when it is a float."""

    text = ""

    def __repr__(self) -> str:
        return self.text or super().__repr__()


def parse_float(text: str) -> float:
    """For the `parse_float` of a JSON or TOML parser."""
    number = float(text)
    if repr(number) == text or not JSON_NUMBER.fullmatch(text):
        return number
    written = WrittenFloat(number)
    written.text = text
    return written


def with_plain_floats(value: Any) -> Any:
    """A JSON value with no `WrittenFloat` in it, for a setting."""
    if isinstance(value, dict):
        return {key: with_plain_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_plain_floats, value))
    return float(value) if isinstance(value, WrittenFloat) else value
