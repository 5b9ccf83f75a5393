"""The entries of JSON and JSON Lines files of cases."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path

from digline.core.basics.cells import parse_float
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed
from digline.suites.case_files.columns import Entry
from digline.suites.case_files.nesting import TOO_DEEP


def json_entries(text: str, path: Path) -> list[Entry]:
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text):  # many data sets give JSON Lines this suffix
        return json_lines_entries(text, path)
    return listed_entries(_parse(text, path, None), path)


def json_lines_entries(text: str, path: Path) -> list[Entry]:
    if re.match(r"\s*[\[{][ \t]*\n", text):
        raise UsageError(
            f"{path}, line 1: a value is spread over several lines, and JSON Lines has one on "
            "each; name the file .json if it is one array"
        )
    lines = enumerate(text.split("\n"), 1)
    return [(f"{path}, line {at}", _parse(line, path, at)) for at, line in lines if line.strip()]


def listed_entries(document: object, path: Path) -> list[Entry]:
    """The cases of a document that is an array of them, or an object that holds one."""
    if isinstance(document, dict):
        document = _array_in(document, path)
    if not isinstance(document, list):
        raise UsageError(f"{path} must hold an array of cases")
    return [(f"{path}, entry {number}", entry) for number, entry in enumerate(document, 1)]


def _array_in(document: dict[str, object], path: Path) -> object:
    """The array under `cases`, or else the only array of objects."""
    if {"schema_version", "results"} <= document.keys():
        raise UsageError(f"{path} is a run or a baseline of the published digline, not cases")
    arrays = {k: v for k, v in document.items() if type(v) is list and v and type(v[0]) is dict}
    if "cases" in arrays or len(arrays) == 1:
        return arrays.get("cases") or next(iter(arrays.values()))
    if arrays:
        sentence = (
            f'{path} has {len(arrays)} arrays of objects: name the one with the cases "cases"'
        )
        raise UsageError(sentence, private=listed(arrays))
    if len(document) > 1 and all(isinstance(each, dict | list) for each in document.values()):
        raise UsageError(
            f"{path} must hold an array of cases, and holds an object of rows or of columns: "
            'pandas writes an array with orient="records"'
        )
    return None


def _parse(text: str, path: Path, line: int | None) -> object:
    place = f"{path}, line {line}" if line else str(path)

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found = dict(pairs)
        if len(found) < len(pairs):
            [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise UsageError(f"{place}: an object has the same key twice", private=twice)
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, parse_float=parse_float)
    except json.JSONDecodeError as exc:
        sentence = f"{path}, line {line or exc.lineno}, column {exc.colno}: this is not valid JSON"
        raise UsageError(sentence, private=exc.msg) from None
    except RecursionError:
        raise UsageError(f"{place}: {TOO_DEEP}") from None
    except ValueError:
        raise UsageError(f"{place}: a number is too long") from None
