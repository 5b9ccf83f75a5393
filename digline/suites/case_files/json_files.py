"""The entries of JSON and JSON Lines files of cases."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path

from digline.core.basics.refusal import UsageError
from digline.suites.case_files.columns import Entry
from digline.suites.case_files.nesting import TOO_DEEP


def json_entries(text: str, path: Path) -> list[Entry]:
    return listed_entries(_parse(text, path, None), path)


def json_lines_entries(text: str, path: Path) -> list[Entry]:
    lines = enumerate(text.split("\n"), 1)
    return [(f"{path}, line {at}", _parse(line, path, at)) for at, line in lines if line.strip()]


def listed_entries(document: object, path: Path) -> list[Entry]:
    """The cases of a document that is an array of them, or an object with one such array."""
    if isinstance(document, dict):
        if {"schema_version", "results"} <= document.keys():
            raise UsageError(f"{path} is a run or a baseline of the published digline, not cases")
        arrays = [v for v in document.values() if isinstance(v, list) and v and type(v[0]) is dict]
        document = arrays[0] if len(arrays) == 1 else None
    if not isinstance(document, list):
        raise UsageError(f"{path} must hold an array of cases")
    return [(f"{path}, entry {number}", entry) for number, entry in enumerate(document, 1)]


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
