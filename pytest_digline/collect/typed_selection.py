"""Tells the tests that the command line asks for from those that the configuration hides."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pytest

from pytest_digline import internals
from pytest_digline.collect.item import CaseItem


class TypedSelection:
    """The paths, `-k`, `-m`, `--deselect` and `--ignore` that were typed, and nothing else.

    The folder in which pytest starts counts as a typed path.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._words = [str(word) for word in config.invocation_params.args]
        self._here = config.invocation_params.dir
        given = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else ()
        paths = [argument.partition("::") for argument in given if argument in self._words]
        self._paths = [(self._absolute(path), name) for path, _, name in paths or [(".", "", "")]]
        self._ignored = [self._absolute(path) for path in self._typed("ignore")]
        self._ignored_globs = [self._absolute(glob) for glob in self._typed("ignore_glob")]

    def _absolute(self, path: str) -> Path:
        return Path(os.path.realpath(self._here / path))

    def _values(self, option: str) -> list[str]:
        value = self._config.getoption(option, None)
        return [value] if value and isinstance(value, str) else list(value or ())

    def _typed(self, option: str) -> list[str]:
        """The option's values that were typed, as a word or joined to the flag."""
        flags = [word for word in self._words if word.startswith("-")]
        return [
            value
            for value in self._values(option)
            if value in self._words or any(flag.endswith(value) for flag in flags)
        ]

    @property
    def filtered_otherwise(self) -> bool:
        """Whether pytest also drops tests by a filter that is no typed selection."""
        filters = ("keyword", "markexpr", "deselect")
        untyped = any(self._values(option) != self._typed(option) for option in filters)
        return untyped or any(self._config.getoption(o, False) for o in ("lf", "stepwise"))

    def has_file(self, file: Path) -> bool:
        """Whether the typed paths take in all of `file`."""
        return "" in self._names_in(file)

    def _names_in(self, file: Path) -> list[str]:
        """What follows `file` in each typed path that leads to it: "", or a test's name."""
        file = Path(os.path.realpath(file))
        if any(map(file.is_relative_to, self._ignored)):
            return []
        for glob in self._ignored_globs:
            if any(fnmatch.fnmatch(str(path), str(glob)) for path in (file, *file.parents)):
                return []
        return [name for path, name in self._paths if file.is_relative_to(path)]

    def among(self, items: Sequence[CaseItem]) -> list[pytest.Item]:
        """Those of one suite's items that the typed selection keeps."""
        names, dropped = self._names_in(items[0].path), tuple(self._typed("deselect"))
        kept: list[pytest.Item] = [
            item for item in items if _is_named(item, names) and not item.nodeid.startswith(dropped)
        ]
        keyword, mark = bool(self._typed("keyword")), bool(self._typed("markexpr"))
        return internals.matching(self._config, kept, by_keyword=keyword, by_mark=mark)


def _is_named(item: CaseItem, names: Iterable[str]) -> bool:
    own, variant = (node_id.partition("::")[2] for node_id in (item.nodeid, item.variant.node_id))
    return any(
        name in ("", own, variant) or own.startswith((f"{name}[", f"{name}::")) for name in names
    )
