"""Finds the store of each suite, so that it does not depend on where pytest starts."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from digline.core.basics.refusal import RefusedError, UsageError
from digline.store.location import FOLDER, find_store, repository_of
from digline.store.suite_store import Store, SuiteStore
from digline.system.paths import relative
from digline.system.shell import quoted


class Declaration(NamedTuple):
    """Where a stored suite was declared. `function` is None for a file that is one suite."""

    file: Path
    function: str | None

    def is_in(self, file: Path) -> bool:
        return os.path.realpath(self.file) == os.path.realpath(file)

    def may_remain(self) -> bool:
        """Whether the file seems to declare the suite still, judging without running it."""
        try:
            text = self.file.read_bytes()
        except OSError:
            return False
        if self.function is None or self.file.suffix != ".py":
            return True
        name = self.function.rpartition("::")[2].encode()
        return re.search(rb"(?<!\w)%b(?!\w)" % re.escape(name), text) is not None


def declaration_of(suite_store: SuiteStore) -> Declaration | None:
    """Where the suite was when it was promoted, or else when it last ran."""
    for read in (suite_store.baseline_header, lambda: suite_store.run_file("latest").header()):
        with contextlib.suppress(RefusedError):  # what needs the file will say what is wrong
            if (header := read()) and header.source:
                return Declaration(suite_store.store.project / header.source, header.function)
    return None


class SuiteLocator:
    """The stores as a pytest session with this `rootdir` sees them.

    :param copies: For an xdist worker that shares no files with its controller: a copy of each
        store, by the folder that would hold it.
    """

    def __init__(self, rootdir: Path, copies: Mapping[Path, Store] | None = None) -> None:
        self.rootdir = rootdir
        self._copies = copies
        #: Where a suite goes that has no store above its file.
        self.default = next(iter(copies.values())) if copies else Store(find_store(rootdir))

    def relative(self, path: Path) -> str:
        """A path as an xdist worker and its controller both understand it."""
        return relative(path, self.rootdir)

    def absolute(self, path: str) -> Path:
        return Path(os.path.normpath(self.rootdir / path))

    def store_in(self, project: str) -> Store:
        """The store of the folder with this `relative` path."""
        return Store(self.absolute(project) / FOLDER)

    def suite_store(self, file: Path, tenant: str, name: str) -> SuiteStore:
        """The nearest store that knows the suite in `file`, or else the one for a new suite."""
        inside, beyond = self._above(file)
        if len(inside) + len(beyond) == 1:
            return inside[0].suite(tenant, name)
        suites = [store.suite(tenant, name) for store in inside + beyond]
        known = {each: found for each in suites if (found := declaration_of(each))}
        own = [each for each, found in known.items() if found.is_in(file)]
        moved = [
            each for each, found in known.items() if each.store in inside and not found.may_remain()
        ]
        approved = [each for each in own + moved if each.baseline_path.exists()]
        return [*approved, *own, suites[0]][0]

    def project_of(self, file: Path) -> Path:
        """The folder whose store holds the suites of `file`, before their names are known."""
        inside, beyond = self._above(file)
        for store in inside + beyond if len(inside) + len(beyond) > 1 else ():
            declarations = filter(None, map(declaration_of, store.suites()))
            if any(found.is_in(file) for found in declarations):
                return store.project
        return inside[0].project

    def _above(self, file: Path) -> tuple[list[Store], list[Store]]:
        """The stores above `file`, nearest first: those of this project, and those beyond it.

        Without a repository, nothing says where the project ends. A store above the rootdir may
        then be another project's, and counts only for the suites that it already has.
        """
        repository = repository_of(file.parent)
        inside, beyond = [], []
        for folder in file.parents:
            if store := self._existing(folder):
                if folder.is_relative_to(repository or self.default.project):
                    inside.append(store)
                elif repository is None:
                    beyond.append(store)
        if self.default not in inside:
            inside.append(self.default)
        return inside, beyond

    def _existing(self, folder: Path) -> Store | None:
        if self._copies is not None:
            return self._copies.get(folder)
        return Store(folder / FOLDER) if (folder / FOLDER).is_dir() else None


def check_name_is_free(
    suite_store: SuiteStore, file: Path, collected: Callable[[], Iterable[Path]]
) -> None:
    """Refuse the suite in `file` if its name in this store is that of another file's suite.

    :param collected: Gives the files that pytest collected whole, and found no such suite in.
    """
    other = declaration_of(suite_store)
    if other is None or other.is_in(file) or any(map(other.is_in, collected())):
        return
    if other.may_remain():
        raise UsageError(
            f"suite {suite_store.suite} in {suite_store.store.root} is that of {other.file}, and "
            f"{file} has one of the same name: {ways_to_part(other.file, file)}"
        )


def ways_to_part(first: Path, second: Path) -> str:
    """How two suites of one name can each get a baseline."""
    apart = [folder for folder in second.parents if not first.is_relative_to(folder)]
    if not apart:
        return "give one of them another name"
    settings = ("pytest.ini", "pyproject.toml")
    services = [f for f in apart if any((f / name).exists() for name in settings)]
    store = quoted(str((services or apart)[0] / FOLDER))
    return f"give one of them another name, or a store of its own: `mkdir {store}`"
