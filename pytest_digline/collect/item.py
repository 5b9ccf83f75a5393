"""The pytest item of one case."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import pluggy
import pytest

from digline.core.basics.suite_names import answers_to
from digline.store.suite_store import SuiteStore
from digline.suites.suite import Suite


@dataclass(eq=False)
class Variant:
    """A suite, or one of those that further parametrization makes of it.

    `function` is what follows the file in its node id, and None for a file that is one suite.
    `place` is the function's file, line and classes, once pytest has looked them up.
    `hooks` are those that apply in its folder, once every conftest.py is loaded.
    """

    suite: Suite
    label: str | None
    path: Path
    function: str | None
    node_id: str
    suite_store: SuiteStore
    items: list[CaseItem] = field(default_factory=list)
    place: tuple[str, int | None, str] | None = None
    hooks: pluggy.HookRelay | None = None
    #: Those of all the variants of its suite.
    labels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.suite_store.suite

    def answers_to(self, asked: str | None) -> bool:
        return answers_to(asked, self.suite.tenant, self.name)


class CaseRunner(Protocol):
    """What an item needs of its suite's `Caller`."""

    finalizers: list[Callable[[], object]]

    @property
    def shares_fixtures(self) -> bool: ...
    def needs_fixtures(self, case_id: str) -> bool: ...
    def was_set_up(self, item: CaseItem) -> None: ...
    def setup_failed(self, item: CaseItem, exc: BaseException, said: str = ...) -> None: ...
    def run(self, item: CaseItem) -> None: ...
    def reported(self, item: CaseItem, report: pytest.TestReport) -> None: ...
    def was_torn_down(self) -> None: ...


class CaseItem(pytest.Function):
    """A test function whose call is left to its suite's `Caller`."""

    variant: Variant
    case_id: str
    #: None when pytest only sets up fixtures, as under --setup-only.
    caller: CaseRunner | None = None

    def setup(self) -> None:
        if self.caller is None:
            super().setup()
        elif self.caller.needs_fixtures(self.case_id):
            self.funcargs["case"] = self.callspec.params["case"]
            try:
                super().setup()
            except (pytest.skip.Exception, KeyboardInterrupt):
                raise
            except BaseException as exc:
                self.caller.setup_failed(self, exc)
                raise
            finally:
                self.caller.was_set_up(self)

    def addfinalizer(self, fin: Callable[[], object]) -> None:
        # pytest reuses a fixture's value until its finalizer runs, so holding that back shares it.
        if self.caller and self.caller.shares_fixtures:
            self.caller.finalizers.append(fin)
        else:
            super().addfinalizer(fin)

    def reportinfo(self) -> tuple[os.PathLike[str] | str, int | None, str]:
        # A TOML suite has no function of its own, and a ready-made target's is digline's.
        if self.path.suffix != ".py" or self.variant.suite.target:
            return self.path, 0, self.getmodpath()
        return super().reportinfo()

    # pytest works these two out for every item, at a cost, and a suite's cases all get the same.
    @cached_property
    def location(self) -> tuple[str, int | None, str]:
        if self.variant.place is None:
            file, line, name = super().location
            self.variant.place = file, line, name.removesuffix(self.name)
        file, line, classes = self.variant.place
        return file, line, classes + self.name

    @property
    def ihook(self) -> pluggy.HookRelay:
        return self.variant.hooks or super().ihook

    def iter_markers(self, name: str | None = None) -> Iterator[pytest.Mark]:
        """pytest asks each item five times for marks that a case seldom has, so say no quickly."""
        node: Any = self
        while node is not None:
            for mark in node.own_markers:
                if name is None or mark.name == name:
                    return super().iter_markers(name)
            node = node.parent
        return iter(())

    def runtest(self) -> None:
        assert self.caller is not None
        self.caller.run(self)

    def teardown(self) -> None:
        if self.caller:
            self.caller.was_torn_down()
