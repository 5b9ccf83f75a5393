"""Cases from files, whatever their format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from digline.checks.base import Check
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.case import Case, Turn
from digline.suites.case_files.columns import (
    FIELDS,
    Columns,
    Entry,
    Vars,
    checked_columns,
    column_name,
    entries_of,
)
from digline.suites.case_files.field_values import read_fields
from digline.suites.case_files.json_files import json_entries, json_lines_entries
from digline.suites.case_files.merge_conflicts import read_merged_text
from digline.suites.case_files.nesting import first_flaw
from digline.suites.case_files.spreadsheets import delimited_rows, named_rows
from digline.suites.case_files.workbooks import workbook_rows
from digline.suites.case_files.yaml_files import yaml_entries
from digline.suites.catalogue import Catalogue
from digline.suites.suite import CASE_FILES
from digline.suites.table import SettingsTable, did_you_mean, key_path
from digline.system.files import require_file

_KEYS = (
    *("id", "vars", "expected", "context", "metadata", "suspended", "label", "group", "canary"),
    *("calibration", "assertions", "history", "turns", "goal", "user", "max_turns"),
)
#: The keys that are a case's own in a flat row too. Many applications take a var named history.
_ROW_KEYS = tuple(key for key in _KEYS if key not in ("vars", "history"))
_SIMULATION = ("goal", "user", "max_turns")
_OBJECT_READERS = {
    ".json": json_entries,
    ".jsonl": json_lines_entries,
    ".ndjson": json_lines_entries,
    ".yaml": yaml_entries,
    ".yml": yaml_entries,
}


def read_cases(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8-sig",
    columns: Mapping[str, str] | None = None,
) -> list[Case]:
    """Read a .csv, .tsv, .xlsx, .json, .jsonl or .yaml file of cases.

    :param columns: The file's own name for a field, as in `{"expected": "Best Answer"}`. Any
        other key gives a column that name as a var.
    """
    return load_cases(Path(path), Catalogue(), checked_columns(columns), encoding)


def read_file(path: Path, columns: Mapping[str, str] | None, *, has_user: bool) -> list[Case]:
    """The cases of a file that a Python suite names."""
    return load_cases(path, Catalogue(), checked_columns(columns), has_user=has_user)


def load_cases(
    file: Path,
    catalogue: Catalogue,
    columns: Columns,
    encoding: str = "utf-8-sig",
    *,
    has_user: bool = False,
) -> list[Case]:
    """The cases of a file.

    :param catalogue: Has the checks that a case's assertions can name.
    :param has_user: The suite names a simulated user, so a `goal` column is no var.
    """
    require_file(file)
    CASE_FILES.add(file.absolute())
    suffix = file.suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx"):
        is_workbook = suffix == ".xlsx"
        lines = (
            workbook_rows(file)
            if is_workbook
            else delimited_rows(read_merged_text(file, encoding), file)
        )
        fields = FIELDS + _SIMULATION if has_user else FIELDS
        entries = entries_of(named_rows(lines, columns, file), columns, file, fields)
    elif suffix in _OBJECT_READERS:
        entries = _OBJECT_READERS[suffix](read_merged_text(file, encoding), file)
        if are_flat([entry for _, entry in entries], columns, has_user):
            entries = _flat_entries(entries, columns, file, has_user)
    else:
        raise UsageError(f"{file}: a cases file ends in .csv, .tsv, .xlsx, .json, .jsonl or .yaml")
    if not (cases := make_cases(entries, catalogue)):
        raise UsageError(f"{file} holds no case")
    return cases


def are_flat(objects: list[Any], columns: Columns, has_user: bool) -> bool:
    """Whether these are rows as a table has them, with the vars beside the case's own keys."""
    if not all(isinstance(each, dict) for each in objects):
        return False
    if columns:
        return True
    keys = {key for each in objects for key in each}
    own = set(_ROW_KEYS)
    if not (has_user or {"goal", "user"} <= keys):
        own -= set(_SIMULATION)
    return not keys & {"vars", "assert"} and not keys <= own


def _flat_entries(
    entries: list[Entry], columns: Columns, file: Path, has_user: bool
) -> list[Entry]:
    rows = []
    for place, entry in entries:
        # `columns` can also name what a case has under vars.
        inner = entry.pop("vars") if isinstance(entry.get("vars"), dict) else {}
        pairs = [*entry.items(), *inner.items()]
        row = Vars((column_name(name), value) for name, value in pairs)
        if len({name.casefold() for name in row}) < len(pairs):
            raise UsageError(f"{place}: two keys have the same name, but for letter case")
        rows.append((place, row))
    fields = list(_ROW_KEYS)
    # Public data sets have columns of these names that mean something else.
    for name, kind in (("metadata", dict), ("canary", bool), ("turns", list)):
        if any(row.get(name) and not isinstance(row[name], kind) for _, row in rows):
            fields.remove(name)
    if not has_user and not any(row.get("goal") and row.get("user") for _, row in rows):
        fields = [name for name in fields if name not in _SIMULATION]
    return entries_of(rows, columns, file, fields)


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
    if "assert" in entry:
        raise UsageError(
            "the case has promptfoo's assert, which digline does not run: write checks"
        )
    for key in entry.keys() - _KEYS:
        hint = did_you_mean(key, _KEYS) or "the target's inputs go under vars"
        raise UsageError(f"the case has an unknown key ({hint})", private=key)
    if flaw := first_flaw(entry):
        raise UsageError(flaw[1])
    fields = read_fields(entry)
    table = SettingsTable(dict(fields), lambda at, key: key_path(at or (key or "",)))
    if fields.pop("assertions", None) is not None:
        fields["checks"] = _checks(table, catalogue)
    if "user" in fields:
        fields["user"] = catalogue.model(table, "user")
    if isinstance(turns := fields.get("turns"), list):
        fields["turns"] = [
            _turn(SettingsTable(each, table.locate, ("turns", at)), catalogue)
            if type(each) is dict
            else each
            for at, each in enumerate(turns)
        ]
    return Case(**fields)


def _checks(table: SettingsTable, catalogue: Catalogue) -> list[Check]:
    return [catalogue.check(each) for each in table.tables("assertions")]


def _turn(table: SettingsTable, catalogue: Catalogue) -> Turn:
    table.allow("text", "assertions")
    with table.placing():
        return Turn(table.data.get("text", ""), _checks(table, catalogue))
