"""Reads what a file holds for a case's field as the kind of value that the field takes."""

from __future__ import annotations

import re
from typing import Any

from digline.core.basics.cells import ListCell, begins_as_list, parse_cell, with_plain_floats
from digline.core.basics.refusal import UsageError
from digline.core.records.messages import is_users
from digline.core.records.response import as_passages
from digline.suites.case_files.chats import (
    is_chat,
    last_exchange,
    only_text,
    read_chat,
    require_known_roles,
)

#: What a spreadsheet shows in place of a result that it could not work out.
_ERROR_VALUE = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|ERROR)!)")
_CASE_DATA = ("vars", "expected", "metadata")


def read_cells(entry: dict[str, Any]) -> None:
    """Read the fields of a flat row that are text, and may spell a list or a number."""
    for name in entry.keys() & {"expected", "context"}:
        if isinstance(entry[name], str) and _ERROR_VALUE.fullmatch(cell := entry[name].strip()):
            raise UsageError(
                f"{name} is a spreadsheet's error, {cell}: mend its formula, or write it in a "
                f'list, as ["{cell}"]'
            )
    if isinstance(cell := entry.get("expected"), str) and _are_texts(parse_cell(cell)):
        entry["expected"] = ListCell(cell)
    if isinstance(cell := entry.get("context"), str):
        entry["context"] = _passages_in(cell)
    if isinstance(cell := entry.get("turns"), str):
        entry["turns"] = _turns_in(cell)
    if isinstance(cell := entry.get("history"), str):
        entry["history"] = parse_cell(cell)
    if isinstance(cell := entry.get("max_turns"), str) and re.fullmatch(r" *\d{1,9} *", cell):
        entry["max_turns"] = int(cell)


def _are_texts(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(type(each) is str for each in value)


def _passages_in(cell: str) -> object:
    """A cell that spells no list of passages, such as "[1] See above", is one passage."""
    value = parse_cell(cell)
    if value is cell and begins_as_list(cell):
        raise UsageError(
            "the context begins as a list, and is cut off or has curly or stray quotes"
        )
    if not isinstance(value, list):
        return cell
    try:
        return [passage.text for passage in as_passages(value, "context") or ()]
    except UsageError:
        return cell


def _turns_in(cell: str) -> object:
    """A cell holds a list of turns, or one turn on each line."""
    if not re.match(r"""\s*\[\s*["'{]""", cell):
        return [line.strip() for line in cell.split("\n") if line.strip()]
    if (turns := parse_cell(cell)) is cell:
        raise UsageError("the turns begin as a JSON array, and are not one")
    return turns


def read_fields(entry: dict[str, Any]) -> dict[str, Any]:
    """The fields of any entry that are set, with chat messages as turns and as history."""
    fields = {
        key: value if key in _CASE_DATA else with_plain_floats(value)
        for key, value in entry.items()
        if value is not None
    }
    if isinstance(entry.get("id"), float):  # such as 1.10, which is not 1.1
        fields["id"] = str(entry["id"])
    context = fields.get("context")
    if context and isinstance(context, list | dict) and not _are_texts(context):
        raise UsageError(
            "a case's context must be text, or a list of texts: columns can take one field of "
            'each item, as in context = "evidence.*.text"'
        )
    history, turns = fields.get("history"), fields.get("turns")
    if is_chat(history):
        fields["history"] = read_chat(fields["history"])
    if is_chat(turns):
        said = read_chat(fields["turns"])
        require_known_roles(said)
        if turns == history and (exchange := last_exchange(said)):
            fields["history"], said = exchange.history, [exchange.question]
        fields["turns"] = [only_text(each["content"]) for each in said if is_users(each)]
        if not fields["turns"]:
            raise UsageError("the turns are chat messages, and none of them is the user's")
        if None in fields["turns"]:
            raise UsageError("a turn is text, and a user's message holds more: map it to history")
    return fields
