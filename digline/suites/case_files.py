"""Cases from CSV, TSV, JSON and JSON Lines files."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from digline.core.case import Case
from digline.core.refusal import RefusedError, UsageError
from digline.suites.catalogue import Catalogue
from digline.suites.nesting import TOO_DEEP, first_flaw
from digline.suites.spreadsheets import spreadsheet_entries
from digline.suites.table import Table, did_you_mean, spelled
from digline.system.files import read_text, require_file

_KEYS = (
    *("id", "vars", "expected", "context", "metadata", "suspended", "label", "group", "canary"),
    *("calibration", "assertions"),
)


def read_cases(path: str | os.PathLike[str], *, encoding: str = "utf-8-sig") -> list[Case]:
    """Read a .csv, .tsv, .json or .jsonl file of cases."""
    return load_cases(Path(path), Catalogue(), encoding)


def load_cases(file: Path, catalogue: Catalogue, encoding: str = "utf-8-sig") -> list[Case]:
    """`catalogue` has the checks that a case's assertions can name."""
    parsers = {
        ".csv": spreadsheet_entries,
        ".tsv": spreadsheet_entries,
        ".json": _json_entries,
        ".jsonl": _json_lines_entries,
        ".ndjson": _json_lines_entries,
    }
    require_file(file)
    if (parse := parsers.get(file.suffix.lower())) is None:
        raise UsageError(f"{file}: a cases file ends in .csv, .tsv, .json or .jsonl")
    if not (cases := make_cases(parse(read_text(file, encoding), file), catalogue)):
        raise UsageError(f"{file} holds no case")
    return cases


def make_cases(entries: Iterable[tuple[object, object]], catalogue: Catalogue) -> list[Case]:
    """Cases from plain entries, each after its place: a file, a comma, and where in the file."""
    cases = []
    places: dict[str, object] = {}
    for place, entry in entries:
        try:
            case = _case(entry, catalogue)
        except RefusedError as exc:
            raise UsageError(str(place), cause=exc) from None
        if case.id in places:
            named = isinstance(entry, dict) and entry.get("id") is not None
            why = f"the duplicate id {case.id}" if named else "no id, and duplicate vars"
            other = str(places[case.id]).rpartition(", ")[2]
            raise UsageError(f"{place}: the case has {why}, as on {other}")
        places[case.id] = place
        cases.append(case)
    return cases


def _case(entry: object, catalogue: Catalogue) -> Case:
    if not isinstance(entry, dict):
        raise UsageError("a case must be an object")
    for key in entry.keys() - _KEYS:
        hint = did_you_mean(key, _KEYS) or "the target's inputs go under vars"
        raise UsageError(f"the case has an unknown key ({hint})", private=key)
    if flaw := first_flaw(entry):
        raise UsageError(flaw[1])
    fields = {key: value for key, value in entry.items() if value is not None}
    if "assertions" in fields:
        table = Table(
            {"assertions": fields.pop("assertions")}, lambda at, key: spelled(at or (key or "",))
        )
        fields["checks"] = [catalogue.check(each) for each in table.tables("assertions")]
    return Case(**fields)


def _json_entries(text: str, path: Path) -> Iterator[tuple[str, object]]:
    entries = _parse(text, path, None)
    if not isinstance(entries, list):
        raise UsageError(f"{path} must hold an array of cases")
    return ((f"{path}, entry {number}", entry) for number, entry in enumerate(entries, 1))


def _json_lines_entries(text: str, path: Path) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number}", _parse(line, path, number)


def _parse(text: str, path: Path, line: int | None) -> object:
    place = f"{path}, line {line}" if line else str(path)

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found = dict(pairs)
        if len(found) < len(pairs):
            [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise UsageError(f"{place}: an object has the same key twice", private=twice)
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as exc:
        sentence = f"{path}, line {line or exc.lineno}, column {exc.colno}: this is not valid JSON"
        raise UsageError(sentence, private=exc.msg) from None
    except RecursionError:
        raise UsageError(f"{place}: {TOO_DEEP}") from None
    except ValueError:
        raise UsageError(f"{place}: a number is too long") from None
