"""Cases from rows under a header, as spreadsheets really save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from digline.core.basics.refusal import UsageError
from digline.suites.case_files.columns import FIELDS, Columns, Vars, column_name
from digline.system.files import LARGEST_FILE

_DELIMITERS = ",;\t"

#: A line's number, and its cells.
Row = tuple[int, list[str]]


def named_rows(lines: list[Row], columns: Columns, path: Path) -> list[tuple[str, Vars]]:
    """Each row's place, and its cells by name. The first of `lines` is the header."""
    if not lines:
        raise UsageError(f"{path} is empty")
    (header_line, header), *rows = lines
    names = [column_name(cell) for cell in header]
    if not {name.casefold() for name in names} & {name.casefold() for name in columns.values()}:
        _check_for_title(names, header_line, rows, path)
    _check_header(names, header_line, rows, path)
    # Some programs end every row with a delimiter. In one row alone, a cell has been split.
    padded = len(rows) > 1 and len({len(cells) for _, cells in rows}) == 1
    named = []
    for line, cells in rows:
        surplus = cells[len(header) :]
        if len(cells) < len(header) or (surplus and (not padded or "".join(surplus).strip())):
            raise UsageError(
                f"{path}, line {line}: the row has {len(cells)} cells, and the header on line "
                f"{header_line} has {len(header)}. Quote a cell that holds the delimiter, and "
                "keep the header on the first line"
            )
        row = Vars((name, cell) for name, cell in zip(names, cells, strict=False) if name)
        named.append((f"{path}, line {line}", row))
    return named


def delimited_rows(text: str, path: Path) -> list[Row]:
    """The rows that are not blank, split at the one delimiter that splits the header."""
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_FILE))
    first, _, rest = text.partition("\n")
    if len(first) == 5 and first.startswith("sep=") and first[4] in _DELIMITERS:  # Excel's hint
        delimiters, text = [first[4]], "\n" + rest
    else:
        delimiters = [d for d in _DELIMITERS if _header_width(text, d) > 1]
    if len(delimiters) > 1:
        delimiters = [d for d in delimiters if _is_rectangle(text, d)] or delimiters[:1]
    if len(delimiters) > 1:
        raise UsageError(f"{path}, line 1: the header holds two delimiters; quote its names")
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    delimiter = delimiters[0] if delimiters else usual
    return list(_split(text, delimiter, path, spaced=_is_spaced(text, delimiter)))


def _is_spaced(text: str, delimiter: str) -> bool:
    """Whether the file was typed with a space after each delimiter, which is then no cell's."""
    header, *rows = [cells[1:] for _, cells in islice(_split(text, delimiter), 100)] or [[]]
    spaced = [cell.startswith(" ") for cells in rows for cell in cells if cell]
    return all(name.startswith(" ") for name in header if name) and 2 * sum(spaced) > len(spaced)


def _split(
    text: str, delimiter: str, path: Path | None = None, *, spaced: bool = False
) -> Iterator[Row]:
    strict = path is not None
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=spaced
    )
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise UsageError(
            f"{path}, line {line}: a quoted cell is not closed, or has text after its closing "
            "quote. A quote inside a quoted cell is written twice"
        ) from None


def _header_width(text: str, delimiter: str) -> int:
    rows = (cells for _, cells in _split(text, delimiter))
    return len(next((cells for cells in rows if "".join(cells).strip(_DELIMITERS + " ")), ()))


def _is_rectangle(text: str, delimiter: str) -> bool:
    return len({len(cells) for _, cells in _split(text, delimiter)}) == 1


def _check_header(names: list[str], line: int, rows: list[Row], path: Path) -> None:
    folded = [name.casefold() for name in names]
    for at, cells in rows:
        if len(names) > 1 and [cell.strip().casefold() for cell in cells] == folded:
            raise UsageError(f"{path}, line {at}: the header is repeated; delete that line")
    for column, name in enumerate(folded):
        if not name:
            _check_unnamed(column, line, rows, path)
        elif name in folded[:column]:
            sentence = f"{path}, line {line}, column {column + 1}: two columns have the same name"
            raise UsageError(sentence, private=names[column])


def _check_unnamed(column: int, line: int, rows: list[Row], path: Path) -> None:
    """A column with no name must be empty, or be the row numbers that pandas and R put first."""
    cells = {at: row[column].strip() for at, row in rows if len(row) > column}
    filled = [at for at, cell in cells.items() if cell]
    if not filled or (column == 0 and all(cell.isdecimal() for cell in cells.values())):
        return
    if 2 * len(filled) <= len(rows):
        raise UsageError(
            f"{path}, line {filled[0]}, column {column + 1}: this cell is in a column with no "
            "name; delete the cell, or name the column"
        )
    raise UsageError(
        f"{path}, line {line}, column {column + 1}: the column has no name; the first line must "
        "be the header"
    )


def _check_for_title(names: list[str], line: int, rows: list[Row], path: Path) -> None:
    folded = [name.casefold() for name in names]
    if at_header := _later_header(folded, rows):
        raise UsageError(
            f"{path}, line {line}: this looks like a title, with the header on line {at_header}; "
            "delete what is above the header"
        )
    if len(names) == 1 and (at_header := _lone_header(folded[0], line, rows)):
        raise UsageError(
            f"{path}, line {line}: this may be a title, with the header on line {at_header}; "
            "delete what is above the header, or add an id column"
        )


def _later_header(names: list[str], rows: list[Row]) -> int | None:
    """The line of a row that is more like a header than the first one is."""
    if set(names) & set(FIELDS):
        return None
    for at, cells in rows[:5]:
        parts = cells if len(cells) > 1 else cells[0].replace("\t", ";").split(";")
        if {"id", "expected"} & {part.strip(' "').lower() for part in parts}:
            return at
    for delimiter in ";\t" if len(names) == 1 and len(rows) > 1 else "":
        if all(delimiter in cells[0] for _, cells in rows):
            return rows[0][0]
    return None


def _lone_header(name: str, line: int, rows: list[Row]) -> int | None:
    """With one column, the line of the one bare word under a phrase, or under a word and a gap."""
    if name in FIELDS or not rows or (name.isidentifier() and rows[0][0] == line + 1):
        return None
    words = [at for at, cells in rows[:8] if re.fullmatch(r"[A-Za-z_]\w*", cells[0])]
    return words[0] if len(words) == 1 and words[0] != rows[-1][0] else None
