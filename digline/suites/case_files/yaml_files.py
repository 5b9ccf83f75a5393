"""The entries of YAML files of cases."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from digline.core.basics.cells import JSON_NUMBER, parse_float
from digline.core.basics.refusal import UsageError
from digline.core.basics.values import DEEPEST
from digline.suites.case_files.columns import Entry
from digline.suites.case_files.json_files import listed_entries
from digline.suites.case_files.nesting import TOO_DEEP

_YAML_TAG = "tag:yaml.org,2002:"
#: How many values aliases may add. A few lines of them can stand for billions.
_MOST_REPEATED = 1_000_000


def yaml_entries(text: str, path: Path) -> list[Entry]:
    try:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError
    except ImportError:
        raise UsageError(f"{path} needs an extra: pip install 'digline-harness[yaml]'") from None
    try:
        root = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as exc:
        mark = getattr(exc, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}, column {mark.column + 1}" if mark else path
        said = getattr(exc, "problem", None)
        if said == "but found another document":
            raise UsageError(f"{place}: a second YAML document begins; make one list") from None
        raise UsageError(f"{place}: this is not valid YAML", private=said) from None
    except RecursionError:
        raise UsageError(f"{path}: {TOO_DEEP}") from None
    if root is None:
        return []
    document = _Reader(path, len(text) + _MOST_REPEATED).value(root, 0)
    if not isinstance(document, list):
        return listed_entries(document, path)
    places = (f"{path}, line {node.start_mark.line + 1}" for node in root.value)
    return list(zip(places, document, strict=True))


class _Reader:
    """Makes JSON's values of YAML's nodes. What JSON has no such spelling for stays as typed."""

    def __init__(self, path: Path, most_values: int) -> None:
        self._path = path
        self._values_left = most_values

    def value(self, node: Any, depth: int) -> Any:
        self._values_left -= 1
        if self._values_left < 0:
            raise self._refusal(node, "aliases repeat too many values")
        if depth > DEEPEST:
            raise self._refusal(node, TOO_DEEP)
        if not str(node.tag).startswith(_YAML_TAG):
            raise self._refusal(node, "a value has a tag; quote text that starts with !")
        if node.id == "sequence":
            return [self.value(item, depth + 1) for item in node.value]
        if node.id == "mapping":
            return self._mapping(node, depth)
        kind = str(node.tag).removeprefix(_YAML_TAG)
        if kind in ("int", "float") and JSON_NUMBER.fullmatch(node.value):
            return json.loads(node.value, parse_float=parse_float)
        if kind == "bool":
            return node.value.lower() in ("true", "yes", "y", "on")
        return None if kind == "null" else node.value

    def _mapping(self, node: Any, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            value = self.value(item, depth + 1)
            if key.id != "scalar":
                raise self._refusal(key, "a key must be text; quote a value that starts with {")
            if key.value in own:
                raise self._refusal(key, "an object has the same key twice", key.value)
            if str(key.tag) != f"{_YAML_TAG}merge":
                own[key.value] = value
                continue
            for shared in value if isinstance(value, list) else [value]:
                if not isinstance(shared, dict):
                    raise self._refusal(key, "<< takes an object")
                merged = {**shared, **merged}
        return {**merged, **own}

    def _refusal(self, node: Any, sentence: str, private: str | None = None) -> UsageError:
        place = f"{self._path}, line {node.start_mark.line + 1}"
        return UsageError(f"{place}: {sentence}", private=private)
