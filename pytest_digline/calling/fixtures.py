"""A suite's fixtures: whether cases can overlap, on which loop, and new ones for each sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pytest

from digline.core.records.case import Case
from pytest_digline import internals

if TYPE_CHECKING:
    import asyncio

_SCOPES = ("function", "class", "module", "package", "session")


def needing_the_case(item: pytest.Function) -> list[str]:
    """Fixtures that differ from case to case, and so can never be shared."""
    return [each.name for each in internals.fixtures_of(item) if "case" in each.parameters]


def per_item(item: pytest.Function) -> list[str]:
    """Fixtures that pytest sets up anew for each case."""
    narrow = _SCOPES[:1] if item.cls else _SCOPES[:2]
    names = [each.name for each in internals.fixtures_of(item) if each.scope in narrow]
    if "request" in internals.parameter_names(item):
        names.append("request")
    return names or (["the event loop"] if loop_scope(item) in narrow else [])


def may_set_environment(item: pytest.Function) -> bool:
    """Whether the item has a fixture other than those of pytest and its async plugins."""
    modules = (getattr(each.function, "__module__", "") for each in internals.fixtures_of(item))
    return any(not name.startswith(("_pytest.", "pytest_asyncio.", "anyio.")) for name in modules)


def loop_scope(item: pytest.Function) -> str | None:
    """The scope of the loop that pytest-asyncio gives the item, or None when any loop will do."""
    config = item.config
    if "anyio_backend" in item.fixturenames or not any(
        map(config.pluginmanager.has_plugin, ("asyncio", "pytest_asyncio.plugin"))
    ):
        return None
    mark = item.get_closest_marker("asyncio")
    marked: str | None = mark.kwargs.get("loop_scope", mark.kwargs.get("scope")) if mark else None
    made_async = [f for f in internals.fixtures_of(item) if internals.is_async(f.function)]
    if not (marked or made_async):
        return None
    internals.check_asyncio_version()
    default = config.getini("asyncio_default_fixture_loop_scope")
    default = None if default == "fixture-scope" else default
    scopes = (each.loop_scope or default or each.scope for each in made_async)
    return marked or min(scopes, key=_SCOPES.index)


def owning_loop(item: pytest.Function, scope: str | None) -> asyncio.AbstractEventLoop | None:
    """The event loop that the item must run on. `scope` is its `loop_scope`."""
    if scope:
        return internals.asyncio_loop(item, scope)
    return internals.anyio_loop() if "anyio_backend" in item.fixturenames else None


class FreshFixtures:
    """One item's fixtures. pytest sets up the first ones, and tears down the last."""

    def __init__(self, item: pytest.Function, parameters: Sequence[str]) -> None:
        self._item = item
        self._parameters = parameters
        self._used = False
        #: The item is being torn down only to be set up again.
        self.renewing = False

    def call(self, case: Case) -> Any:
        """Call the target on the current fixtures."""
        self._used = True
        arguments = {name: self._item.funcargs[name] for name in self._parameters}
        return self._item.obj(**{**arguments, "case": case})

    def renew(self) -> BaseException | None:
        """Replace the fixtures if a sample has used them, and give what any of them raised."""
        if not self._used:
            return None
        renewal = internals.renewal_of(self._item)
        self.renewing = True
        try:
            renewal()
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as exc:
            return exc
        finally:
            self.renewing = False
        self._used = False
        return None
