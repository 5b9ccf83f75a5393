"""The rows of an Excel workbook, as the text that its cells would have in a CSV file."""

from __future__ import annotations

import datetime
import io
import warnings
from pathlib import Path
from typing import Any

from digline.core.basics.refusal import UsageError
from digline.suites.case_files.spreadsheets import Row
from digline.system.files import read_bytes, refuse_lfs_pointer


def workbook_rows(path: Path) -> list[Row]:
    """The rows that are not blank, all of one width."""
    data = read_bytes(path)
    refuse_lfs_pointer(data, path)
    rows = []
    sheets = _sheets(data, path, results=False)
    if not sheets:
        return []
    if len(sheets) > 1 and "cases" not in sheets:
        raise UsageError(f'{path} has {len(sheets)} sheets: name the one with the cases "cases"')
    name = "cases" if "cases" in sheets else next(iter(sheets))
    saved, typed = _sheets(data, path, results=True)[name], sheets[name]
    for line, (results, sources) in enumerate(zip(saved, typed, strict=True), 1):
        for column, (result, source) in enumerate(zip(results, sources, strict=True), 1):
            if source.data_type == "f" and result.value is None and result.data_type == "n":
                raise UsageError(
                    f"{path}, line {line}, column {column}: a formula has no saved result; open "
                    "the file in a spreadsheet, and save it"
                )
        cells = [_text(cell) for cell in results]
        if any(cell.strip() for cell in cells):
            rows.append((line, cells))
    width = max((len(cells) for _, cells in rows), default=0)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _sheets(data: bytes, path: Path, *, results: bool) -> dict[str, list[Any]]:
    """The rows of each visible sheet that has any, with formulas or with their `results`."""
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
                    sheets[sheet.title.strip().lower()] = rows
            return sheets
    except Exception as exc:  # a damaged file fails in zip, XML or openpyxl, in many ways
        sentence = f"{path} is not an Excel workbook, or has a password"
        raise UsageError(sentence, private=str(exc)) from None


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        shown = cell.number_format or ""
        if "%" in shown:
            return f"{value * 100:.15g}%"
        if set(shown) == {"0"} and isinstance(value, int):  # 007
            return str(value).zfill(len(shown))
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return unescape(str(value)).replace("\r\n", "\n")
