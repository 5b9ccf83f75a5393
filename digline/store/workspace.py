"""The stores that a command reaches from a folder: above it, and in a monorepo below."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from digline.core.basics.refusal import UsageError
from digline.core.basics.suite_names import answers_to
from digline.core.basics.words import listed
from digline.store.location import stores_above, stores_below
from digline.store.suite_store import Store, SuiteStore, names_of, one_of
from digline.system.paths import relative
from digline.system.shell import quoted


class Workspace:
    """The suites that a command typed in `folder` can mean."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.nearest = Store.near(folder)

    @cached_property
    def stores(self) -> list[Store]:
        others = map(Store, [*stores_above(self.folder), *stores_below(self.folder)])
        return list(dict.fromkeys([self.nearest, *others]))

    def suites(self) -> list[SuiteStore]:
        return [suite_store for store in self.stores for suite_store in store.suites()]

    def named(self, suite: str | None) -> list[SuiteStore]:
        """The suites that answer to `suite`: in the nearest store, or failing that in any."""
        for among in (self.nearest.suites, self.suites):
            if found := [each for each in among() if answers_to(suite, each.tenant, each.suite)]:
                return found
        if not (every := self.suites()):
            raise UsageError(f"{self.nearest.root} holds no run and no baseline: run pytest first")
        raise UsageError(f"no such suite; choose one of: {names_of(every)}")

    def pick(self, suite: str | None) -> SuiteStore:
        found = self.named(suite)
        stores = list(dict.fromkeys(each.store for each in found))
        if len(stores) > 1 and len({(each.tenant, each.suite) for each in found}) < len(found):
            raise UsageError(f"several stores have {names_of(found[:1])}: {self._choose(stores)}")
        return one_of(found, suite)

    def one_store(self) -> Store:
        """For a command that works on a whole store."""
        if self.nearest.suites():
            return self.nearest
        filled = [store for store in self.stores if store.suites()]
        if len(filled) > 1:
            raise UsageError(f"there are several stores here: {self._choose(filled)}")
        return filled[0] if filled else self.nearest

    def _choose(self, stores: Sequence[Store]) -> str:
        folders = (quoted(relative(store.project, self.folder)) for store in stores)
        return "begin the command with one of " + listed((f"`digline -C {f}`" for f in folders), 20)
