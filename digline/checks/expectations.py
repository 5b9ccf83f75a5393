"""A check's parameter that may name one of each case's own values, as `case.vars.tools` does."""

from __future__ import annotations

import json
import re
from typing import Any

from digline.core.basics import cells, values
from digline.core.records.case import Case
from digline.core.records.templates import field_of, is_field


def is_reference(parameter: object) -> bool:
    return isinstance(parameter, str) and is_field(parameter)


def own_value(parameter: object, case: Case) -> Any:
    """`parameter`, or the case's value that it names. None when the case has none."""
    if not is_reference(parameter):
        return parameter
    try:
        return values.plain(field_of(case, str(parameter)), "a case's value")
    except KeyError:
        return None


def own_list(parameter: object, case: Case, *, names: bool = True) -> list[Any] | None:
    """The same for a list, which a cell spells as one or, for `names`, with `,` `;` or `|`."""
    value = own_value(parameter, case)
    if isinstance(value, str):
        text = value.strip()
        if text.startswith(("[", "{", "array([")):
            value = cells.parse_cell(text)
            if isinstance(value, str):
                return None if names else [text]
        else:
            parts = re.split(r"[,;|\n]", text) if names else [text]
            value = [part.strip() for part in parts if part.strip()] or None
    if value is None:
        return None
    return list(value) if isinstance(value, list | tuple) else [value]


def parse_cell(cell: object) -> Any:
    """The value that a cell spells, in JSON or as pandas prints it, or else the cell."""
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        return cells.parse_cell(cell)
