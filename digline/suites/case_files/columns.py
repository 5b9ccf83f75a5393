"""Turns a file's flat rows, under the file's own names, into the arguments of cases."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed

#: The columns that are a case's own. Any other is a var.
FIELDS = ("id", "expected", "context", "group", "label", "suspended")
#: These are a case's own in a table only when `columns` names them.
_CONVERSATION = ("turns", "goal", "user", "max_turns")
_LABELS = ("positive", "negative")
_NOT_REASONS = frozenset({"false", "no", "n", "0", "none", "null", "n/a", "-"})
_ABSENT = object()

#: The file's own name for each of a case's fields, or for a var.
Columns = Mapping[str, str]
#: A place in a file, and what stands there.
Entry = tuple[str, Any]


class Vars(dict[str, Any]):
    """The vars of a table's row. As with its other columns, a name's letter case is ignored."""

    __slots__ = ()

    def key_of(self, name: object) -> str | None:
        return next((key for key in self if key.casefold() == str(name).casefold()), None)

    def __missing__(self, name: str) -> Any:
        if (key := self.key_of(name)) is None:
            raise KeyError(name)
        return self[key]

    def __contains__(self, name: object) -> bool:
        return self.key_of(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def column_name(written: str) -> str:
    """QUESTION and Question are question. A name such as userName stays as it is."""
    name = written.strip()
    lower = name.lower()
    styled = lower in FIELDS or name in (name.upper(), name.title(), name.capitalize())
    return lower if styled else name


def checked_columns(columns: object) -> Columns:
    """The `columns` that a user wrote."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping) or not all(
        isinstance(name, str) and name.strip() for pair in columns.items() for name in pair
    ):
        sentence = 'columns gives the file\'s name for each field, as in expected = "Best Answer"'
        raise UsageError(sentence, key="columns")
    named = {column_name(name): source.strip() for name, source in columns.items()}
    for name in named.keys() - FIELDS:
        if near := difflib.get_close_matches(name, FIELDS, 1, cutoff=0.85):
            sentence = f"columns has an unknown key (did you mean {near[0]}?)"
            raise UsageError(sentence, key="columns", private=name)
    return named


def entries_of(
    rows: Sequence[tuple[str, Vars]], columns: Columns, path: Path, fields: Sequence[str] = FIELDS
) -> list[Entry]:
    """Each row's place, and the arguments of its Case. Only `fields` need no entry in `columns`."""
    _check_names(rows, columns, path)
    if "label" not in columns and _has_class_names(rows, columns):
        fields = [name for name in fields if name != "label"]
    return [(place, _entry(place, row, columns, fields)) for place, row in rows]


def _check_names(rows: Sequence[tuple[str, Vars]], columns: Columns, path: Path) -> None:
    names = dict.fromkeys(name for _, row in rows for name in row)
    for name, source in columns.items():
        if rows and all(_value_at(row, source) is _ABSENT for _, row in rows):
            what = name if name in FIELDS else "a var"
            raise UsageError(
                f"{path} has no column of the name that columns gives for {what}",
                key="columns",
                private=f"{source} is not among {listed(names, 30)}",
            )
    mapped = {column_name(source) for source in columns.values()}
    if any(re.fullmatch(r"__expected\d*", name) for name in names.keys() - mapped):
        raise UsageError(
            f"{path} has promptfoo's __expected column, whose assertions digline does not run: "
            'write them as checks, and read plain values with columns = { expected = "__expected" }'
        )


def _has_class_names(rows: Sequence[tuple[str, Vars]], columns: Columns) -> bool:
    """Whether the label column holds other things than positive and negative, or typos of them."""
    labels = {str(row.get("label")).strip().lower() for _, row in rows if _is_filled(row, "label")}
    return any(not difflib.get_close_matches(label, _LABELS, cutoff=0.8) for label in labels)


def _is_filled(row: Mapping[str, Any], name: str) -> bool:
    value = row.get(name)
    return value is not None and (not isinstance(value, str) or bool(value.strip()))


def _value_at(row: Vars, source: str) -> Any:
    """A column's value, or what a dotted path, such as answers.text, leads to inside one."""
    if source in row:
        return row[source]
    value: Any = row
    for step in source.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return _ABSENT
    return value


def _entry(place: str, row: Vars, columns: Columns, fields: Sequence[str]) -> dict[str, Any]:
    # What columns has taken is no longer a var, or the target would be sent the expected answer.
    taken = {row.key_of(s) or row.key_of(s.partition(".")[0]) for s in columns.values()}
    own: dict[str, Any] = {}
    variables = Vars()
    for name, value in row.items():
        if name not in taken:
            (own if name in fields and name not in columns else variables)[name] = value
    for name, source in columns.items():
        if (value := _value_at(row, source)) is not _ABSENT:
            is_own = name in fields or name in FIELDS + _CONVERSATION
            (own if is_own else variables)[name] = value
    entry = {name: value for name, value in own.items() if _is_filled(own, name)}
    for name in entry.keys() & {"id", "group", "label", "suspended"}:
        if isinstance(entry[name], str | int):
            entry[name] = str(entry[name]).strip()
    if isinstance(entry.get("turns"), str):
        entry["turns"] = _turns_in(entry["turns"], place)
    if isinstance(most := entry.get("max_turns"), str) and re.fullmatch(r" *\d{1,9} *", most):
        entry["max_turns"] = int(most)
    if isinstance(entry.get("label"), str):
        entry["label"] = entry["label"].lower()
    if str(entry.get("suspended", "")).lower() in _NOT_REASONS:
        column = row.key_of(columns.get("suspended", "suspended"))
        where = f"{place}, column {list(row).index(column) + 1}" if column else place
        raise UsageError(
            f"{where}: suspended holds the reason for not running a case; leave it empty to run "
            "the case"
        )
    return {**entry, "vars": variables}


def _turns_in(cell: str, place: str) -> object:
    """A cell holds a JSON array of turns, or one turn on each line."""
    if not re.match(r"""\s*\[\s*["'{]""", cell):
        return [line.strip() for line in cell.split("\n") if line.strip()]
    try:
        return msgspec.json.decode(cell)
    except (msgspec.DecodeError, RecursionError):
        raise UsageError(f"{place}: the turns begin as a JSON array, and are not one") from None
