"""The folder that an agent may work in, and what its words for a suite mean there."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.basics.suite_names import answers_to
from digline.core.basics.words import listed
from digline.driver.channel import AblationRequest, ChildRequest
from digline.store.suite_store import SuiteStore, names_of, one_of
from digline.store.workspace import Workspace
from digline.system.paths import relative

_SUFFIXES = (".py", ".toml")


class Root:
    """A `suite` is a name, "tenant/name", or the path of a .py or .toml file under the root."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def listing(self) -> ChildRequest:
        return ChildRequest(listing=True, for_agent=True)

    def running(
        self,
        suite: str | None,
        cases: Sequence[str] | None,
        *,
        quick: bool,
        max_calls: int,
        resume: bool = False,
    ) -> ChildRequest:
        """Only a file that exists becomes an argument, in a form that is no flag and no @file."""
        named = None if suite is None else self._file(suite)
        # Where the store knows the suite's file, no other needs to load.
        stored = [] if named or suite is None else self._named(suite)
        files = [named, *map(self._source, stored)]
        found = {file for file in files if file and file.is_file()}
        return ChildRequest(
            tuple(f"./{file.relative_to(self.path).as_posix()}" for file in sorted(found)),
            suite=None if named else suite,
            cases=None if cases is None else tuple(cases),
            quick=quick,
            resume=resume,
            max_calls=max_calls,
            for_agent=True,
        )

    def blaming(self, suite: str | None, run: str | None, max_calls: int) -> ChildRequest:
        """What can be refused from the store alone is refused here, before the project loads."""
        from digline.ablation.blame import red_run

        suite_store = self.suite(suite)
        ablation = AblationRequest("blame", red_run(suite_store, run).run.header.key)
        name = f"{suite_store.tenant}/{suite_store.suite}"
        request = self.running(suite or name, None, quick=False, max_calls=max_calls)
        return replace(request, suite=name, ablation=ablation)

    def suites(self, suite: str | None) -> list[SuiteStore]:
        """The stored suites that `suite` means, or all of them."""
        if suite is None:
            return self._inside(Workspace(self.path))
        if file := self._file(suite):
            stored = self._inside(Workspace(self.path))
            found = [suite_store for suite_store in stored if self._source(suite_store) == file]
        else:
            found = self._named(suite)
        if not found:
            raise UsageError(f"{suite} has no run and no baseline{self._choices()}")
        return found

    def suite(self, suite: str | None) -> SuiteStore:
        """The one stored suite that `suite` means."""
        if not (found := self.suites(suite)):
            raise UsageError("there is no run and no baseline under the root: run a suite first")
        if len({(each.tenant, each.suite) for each in found}) < len(found):
            files = (relative(self._source(each) or ".", self.path) for each in found)
            raise UsageError(f"several suites have one name, so give a file: {listed(files, 20)}")
        return one_of(found, suite)

    def _choices(self) -> str:
        stored = self.suites(None)
        return f"; these have: {names_of(stored)}" if stored else ": run it first"

    def _file(self, suite: str) -> Path | None:
        """The file that `suite` names, or None when it is a suite's name."""
        written = PurePath(values.name(suite, "suite"))
        if not (written.suffix in _SUFFIXES or written.is_absolute() or ".." in written.parts):
            return None
        file = Path(os.path.realpath(self.path / written))
        if not file.is_relative_to(self.path):
            raise UsageError(f"{suite} is outside the root, {self.path}")
        if file.suffix not in _SUFFIXES or not os.path.isfile(file):
            raise UsageError(f"{suite} is not a .py or .toml file under the root, {self.path}")
        return file

    def _named(self, suite: str) -> list[SuiteStore]:
        return [s for s in self.suites(None) if answers_to(suite, s.tenant, s.suite)]

    def _inside(self, workspace: Workspace) -> list[SuiteStore]:
        """A store above the root also holds suites that are none of this agent's business."""
        places = (
            (suite_store, self._source(suite_store) or suite_store.store.project)
            for suite_store in workspace.suites()
        )
        return [suite_store for suite_store, place in places if place.is_relative_to(self.path)]

    def _source(self, suite_store: SuiteStore) -> Path | None:
        """Where the suite's file was when it last ran, or else when it was promoted."""
        for read in (lambda: suite_store.run_file("latest").header(), suite_store.baseline_header):
            with contextlib.suppress(RefusedError):
                if (header := read()) and header.source:
                    return Path(os.path.realpath(suite_store.store.project / header.source))
        return None
