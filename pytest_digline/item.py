"""The pytest item of one case."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import pluggy
import pytest

if TYPE_CHECKING:
    from pytest_digline.caller import Caller
    from pytest_digline.collection import Variant


class CaseItem(pytest.Function):
    """A test function whose call is left to its suite's `Caller`."""

    variant: Variant
    case_id: str
    #: None when pytest only sets up fixtures, as under --setup-only.
    caller: Caller | None = None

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
        self.variant.place = self.variant.place or super().location[:2]
        return *self.variant.place, self.getmodpath()

    @property
    def ihook(self) -> pluggy.HookRelay:
        return self.variant.hooks or super().ihook

    def runtest(self) -> None:
        assert self.caller is not None
        self.caller.run(self)

    def teardown(self) -> None:
        if self.caller:
            self.caller.was_torn_down()
