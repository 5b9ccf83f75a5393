"""The rows of an Excel workbook, as the text that its cells show."""

from __future__ import annotations

import datetime
import io
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from digline.core.basics.refusal import UsageError
from digline.suites.case_files.number_formats import show_number
from digline.suites.case_files.spreadsheets import Row
from digline.system.files import read_bytes, refuse_lfs_pointer

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")


class _Sheet(NamedTuple):
    """A sheet's cells, and the column, first line and last line of each merged range."""

    rows: list[Any]
    merged: list[tuple[int, int, int]]


def workbook_rows(path: Path) -> list[Row]:
    """The rows that are not blank, all of one width."""
    data = read_bytes(path)
    refuse_lfs_pointer(data, path)
    sheets = _sheets(data, path, results=False)
    if not sheets:
        return []
    if len(sheets) > 1 and "cases" not in sheets:
        raise UsageError(f'{path} has {len(sheets)} sheets: name the one with the cases "cases"')
    name = "cases" if "cases" in sheets else next(iter(sheets))
    saved, typed = _sheets(data, path, results=True)[name], sheets[name]
    texts = {}
    for line, (results, sources) in enumerate(zip(saved.rows, typed.rows, strict=True), 1):
        for column, (result, source) in enumerate(zip(results, sources, strict=True), 1):
            if fault := _fault_in(result, source):
                raise UsageError(f"{path}, line {line}, column {column}: {fault}")
        cells = [_text(cell) for cell in results]
        if any(cell.strip() for cell in cells):
            texts[line] = cells
    width = max(map(len, texts.values()), default=0)
    for cells in texts.values():
        cells += [""] * (width - len(cells))
    for column, first, last in saved.merged:  # such a cell stands in each of its rows
        if first in texts and column <= width:
            for line in texts.keys() & range(first + 1, min(last, len(saved.rows)) + 1):
                texts[line][column - 1] = texts[first][column - 1]
    return list(texts.items())


def _fault_in(result: Any, source: Any) -> str | None:
    if source.data_type == "f" and result.value is None and result.data_type == "n":
        return "a formula has no saved result; open the file in a spreadsheet, and save it"
    if result.data_type == "e":
        return "the cell shows an error, such as #N/A; mend its formula, or empty it"
    return None


def _sheets(data: bytes, path: Path, *, results: bool) -> dict[str, _Sheet]:
    """Each visible sheet that has rows, with formulas or with their `results`."""
    try:
        import openpyxl
    except ImportError:
        raise UsageError(f"{path} needs an extra: pip install 'digline-harness[xlsx]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results)
            visible: list[Any] = [each for each in book.worksheets if each.sheet_state == "visible"]
            sheets = {}
            for sheet in visible:
                sheet.reset_dimensions()  # some programs write a wrong size, which cuts rows off
                if rows := list(sheet.iter_rows()):
                    sheets[sheet.title.strip().lower()] = _Sheet(rows, _merged_ranges(sheet))
            return sheets
    except Exception as exc:  # a damaged file fails in zip, XML or openpyxl, in many ways
        sentence = f"{path} is not an Excel workbook, or has a password"
        raise UsageError(sentence, private=str(exc)) from None


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int]]:
    """openpyxl gives these only when it makes an object of every empty cell too."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:
        found = _MERGED.findall(source.read())
    return [(column_index_from_string(c.decode()), int(top), int(end)) for c, top, end in found]


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return show_number(value, cell.number_format or "")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return unescape(str(value)).replace("\r\n", "\n")
