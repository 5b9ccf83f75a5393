"""What a suite's fixtures mean for calling it: whether cases can overlap, and on which loop."""

from __future__ import annotations

import asyncio
import inspect
import sys
from typing import Any

import pytest

_SCOPES = ("function", "class", "module", "package", "session")


def _definitions(item: pytest.Function) -> dict[str, Any]:
    """The fixtures that the item uses, without its plain parameters."""
    found = {name: defs[-1] for name, defs in item._fixtureinfo.name2fixturedefs.items() if defs}
    return {
        name: definition
        for name, definition in found.items()
        if getattr(definition.func, "__name__", "") != "get_direct_param_fixture_func"
    }


def needing_the_case(item: pytest.Function) -> list[str]:
    """Fixtures that differ from case to case, and so can never be shared."""
    return [name for name, each in _definitions(item).items() if "case" in each.argnames]


def per_item(item: pytest.Function) -> list[str]:
    """Fixtures that pytest sets up anew for each case."""
    narrow = _SCOPES[:1] if item.cls else _SCOPES[:2]
    names = [name for name, each in _definitions(item).items() if each.scope in narrow]
    return names + ["request"] * ("request" in item._fixtureinfo.argnames)


def may_set_environment(item: pytest.Function) -> bool:
    """Whether the item has a fixture other than those of pytest and its async plugins."""
    modules = (getattr(each.func, "__module__", "") for each in _definitions(item).values())
    return any(
        not module.startswith(("_pytest.", "pytest_asyncio.", "anyio.")) for module in modules
    )


def made_async(item: pytest.Function) -> list[Any]:
    return [
        each
        for each in _definitions(item).values()
        if inspect.iscoroutinefunction(each.func) or inspect.isasyncgenfunction(each.func)
    ]


def owning_loop(item: pytest.Function) -> asyncio.AbstractEventLoop | None:
    """The event loop that the item's async fixtures were made on."""
    runner = getattr(sys.modules.get("anyio.pytest_plugin"), "_current_runner", None)
    if "anyio_backend" not in item.fixturenames or not hasattr(runner, "get_loop"):
        if not any(map(item.config.pluginmanager.has_plugin, ("asyncio", "pytest_asyncio.plugin"))):
            return None
        default = item.config.getini("asyncio_default_fixture_loop_scope")
        scopes = [
            getattr(f.func, "_loop_scope", None) or default or f.scope for f in made_async(item)
        ]
        runner = item._request.getfixturevalue(f"_{min(scopes, key=_SCOPES.index)}_scoped_runner")
    loop: asyncio.AbstractEventLoop = runner.get_loop()  # type: ignore[union-attr]
    return loop
