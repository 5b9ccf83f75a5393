"""Refuses a file of cases that a merge has left in conflict."""

from __future__ import annotations

import re
from pathlib import Path

from digline.core.basics.refusal import UsageError
from digline.system.files import read_text

_MARKER = re.compile(r"^<{7}(?: |$)", re.MULTILINE)


def read_merged_text(file: Path, encoding: str) -> str:
    """The file's text. A marker inside a quoted cell is that cell's own, as in a case about git."""
    text = read_text(file, encoding)
    has_cells = file.suffix.lower() in (".csv", ".tsv")
    for marker in _MARKER.finditer(text) if "\n>>>>>>>" in text else ():
        if not (has_cells and text.count('"', 0, marker.start()) % 2):
            raise merge_conflict(file, text.count("\n", 0, marker.start()) + 1)
    return text


def merge_conflict(file: Path, line: int) -> UsageError:
    return UsageError(f"{file} holds a merge conflict at line {line}: finish the merge")
