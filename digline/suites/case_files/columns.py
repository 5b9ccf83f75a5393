"""Turns a file's flat rows, under the file's own names, into the arguments of cases."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from digline.core.basics.cells import parse_cell
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed
from digline.suites.case_files.chats import is_chat
from digline.suites.case_files.field_values import read_cells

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
    if "history" in columns and _holds_chats(rows, columns["history"]):
        fields = [*fields, "history"]
    return [(place, _entry(place, row, columns, fields)) for place, row in rows]


def _check_names(rows: Sequence[tuple[str, Vars]], columns: Columns, path: Path) -> None:
    names = dict.fromkeys(name for _, row in rows for name in row)
    for name, source in columns.items():
        if rows and all(_value_at(row, source) is _ABSENT for _, row in rows):
            what = name if name in (*FIELDS, *_CONVERSATION, "history") else "a var"
            if any(source.partition(".")[0] in row for _, row in rows):
                raise UsageError(
                    f"{path} has the column that columns gives for {what}, and the path after its "
                    "name leads nowhere in it; write * for every item of a list",
                    key="columns",
                    private=source,
                )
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
    column, *steps = source.split(".")
    return _follow(parse_cell(row[column]), steps) if column in row else _ABSENT


def _follow(value: Any, steps: Sequence[str]) -> Any:
    """A step `*` goes into every item, and gives one flat list of what it finds there."""
    for at, step in enumerate(steps, 1):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif step == "*" and isinstance(value, list | dict):
            items = value.values() if isinstance(value, dict) else value
            found = [each for item in items if (each := _follow(item, steps[at:])) is not _ABSENT]
            if value and not found:
                return _ABSENT
            lists = (each if isinstance(each, list) else [each] for each in found)
            return [item for each in lists for item in each if item is not None]
        else:
            return _ABSENT
    return value


def _holds_chats(rows: Sequence[tuple[str, Vars]], source: str) -> bool:
    return any(is_chat(parse_cell(_value_at(row, source))) for _, row in rows)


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
    try:
        read_cells(entry)
    except UsageError as exc:
        raise UsageError(place, cause=exc) from None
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
