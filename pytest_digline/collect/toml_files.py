"""Collects a TOML suite as a module that holds one suite's function."""

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import pytest

from digline.core.basics.refusal import UsageError
from digline.core.basics.suite_names import item_name
from digline.store.suite_locator import SuiteLocator
from digline.suites.catalogue import Catalogue
from digline.suites.toml_suite import read_suite


class TomlFile(pytest.Module):
    """A TOML suite. Its cases are ordinary items, with the fixtures of a conftest.py above it."""

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.obj = ModuleType(self.path.name)
        self.obj.__file__ = str(self.path)
        catalogue = Catalogue(self._offered("checks"), self._offered("providers"))
        project = SuiteLocator(self.config.rootpath).project_of(self.path)
        function = read_suite(self.path, project, catalogue)
        name = item_name(vars(function)["digline_suite"].name)
        vars(self.obj)[name] = function
        items: list[pytest.Item] = self.ihook.pytest_pycollect_makeitem(
            collector=self, name=name, obj=function
        )
        return items

    def _offered(self, what: str) -> list[Any]:
        hook = f"pytest_digline_{what}"
        offers = getattr(self.ihook, hook)()
        if not all(isinstance(offer, list | tuple) for offer in offers):
            raise UsageError(f"{hook} must return a list")
        return [each for offer in offers for each in offer]
