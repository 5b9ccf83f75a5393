"""Cases from CSV, TSV, JSON and JSON Lines files."""

from __future__ import annotations

import difflib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from digline.checks.base import Check
from digline.core.case import Case
from digline.core.refusal import RefusedError, UsageError
from digline.suites.tables import table_entries
from digline.targets.files import read_text

_KEYS = (
    *("id", "vars", "expected", "context", "metadata", "suspended", "label", "group", "canary"),
    *("calibration", "assertions"),
)

#: Makes a check from one entry of a case's `assertions`.
CheckMaker = Callable[[Any], Check]


def read_cases(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8-sig",
    make_check: CheckMaker | None = None,
) -> list[Case]:
    """Read a .csv, .tsv, .json or .jsonl file of cases."""
    file = Path(path)
    readers = {
        ".csv": table_entries,
        ".tsv": table_entries,
        ".json": _json_entries,
        ".jsonl": _json_lines_entries,
        ".ndjson": _json_lines_entries,
    }
    if (reader := readers.get(file.suffix.lower())) is None:
        raise UsageError(f"{file}: a cases file ends in .csv, .tsv, .json or .jsonl")
    return make_cases(reader(read_text(file, encoding), file), file, make_check)


def make_cases(
    entries: Iterable[tuple[str, object]], file: Path, make_check: CheckMaker | None
) -> list[Case]:
    """Cases from plain entries, each with its place in `file`."""
    cases = []
    places: dict[str, str] = {}
    for place, entry in entries:
        try:
            case = _case(entry, make_check)
        except RefusedError as exc:
            raise UsageError(f"{file}, {place}", cause=exc) from None
        if case.id in places:
            named = isinstance(entry, dict) and entry.get("id") is not None
            why = f"the duplicate id {case.id}" if named else "no id, and duplicate vars"
            raise UsageError(f"{file}, {place}: the case has {why}, as on {places[case.id]}")
        places[case.id] = place
        cases.append(case)
    if not cases:
        raise UsageError(f"{file} holds no case")
    return cases


def _case(entry: object, make_check: CheckMaker | None) -> Case:
    if not isinstance(entry, dict):
        raise UsageError("a case must be an object")
    for key in entry.keys() - _KEYS:
        near = difflib.get_close_matches(key.lower(), _KEYS, 1)
        hint = f"did you mean {near[0]}?" if near else "the target's inputs go under vars"
        raise UsageError(f"the case has an unknown key ({hint})", private=key)
    fields = {key: value for key, value in entry.items() if value is not None}
    assertions = fields.pop("assertions", [])
    if not isinstance(assertions, list):
        raise UsageError("a case's assertions must be a list")
    if assertions and make_check is None:
        raise UsageError("a case's assertions need a TOML suite")
    return Case(**fields, checks=[make_check(each) for each in assertions if make_check])


def _json_entries(text: str, path: Path) -> Iterator[tuple[str, object]]:
    entries = _parse(text, path, None)
    if not isinstance(entries, list):
        raise UsageError(f"{path} must hold an array of cases")
    return ((f"entry {number}", entry) for number, entry in enumerate(entries, 1))


def _json_lines_entries(text: str, path: Path) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", _parse(line, path, number)


def _parse(text: str, path: Path, line: int | None) -> object:
    place = f"{path}, line {line}" if line else str(path)

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found = dict(pairs)
        if len(found) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(key for key in keys if keys.count(key) > 1)
            raise UsageError(f"{place}: an object has the same key twice", private=twice)
        return found

    def finite(word: str) -> object:
        raise UsageError(f"{place}: NaN and Infinity are not JSON")

    try:
        return json.loads(text, object_pairs_hook=unique, parse_constant=finite)
    except json.JSONDecodeError as exc:
        sentence = f"{path}, line {line or exc.lineno}, column {exc.colno}: this is not valid JSON"
        raise UsageError(sentence, private=exc.msg) from None
    except (RecursionError, ValueError):
        raise UsageError(f"{place}: a value is nested too deeply, or a number too long") from None
