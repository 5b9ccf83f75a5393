"""What a suite's fixtures mean for calling it: whether cases can overlap, and on which loop."""

from __future__ import annotations

import asyncio

import pytest

from pytest_digline import internals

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
