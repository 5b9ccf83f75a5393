"""Every use of a private part of pytest, xdist, pytest-asyncio and anyio.

Where a release no longer has the part, digline refuses to go on and names that release.
"""

from __future__ import annotations

import copy
import functools
import inspect
import logging
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import version
from types import FrameType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

import pytest

from digline.core.basics.refusal import RefusedError

if TYPE_CHECKING:
    import asyncio

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def _private_to(package: str) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, Value]]:
    def guard(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
        @functools.wraps(function)
        def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
            try:
                return function(*args, **kwargs)
            except (AttributeError, ImportError, LookupError, TypeError, ValueError) as exc:
                raise RefusedError(
                    f"digline does not fit {package} {version(package)} (in {function.__name__}): "
                    f"upgrade digline-harness, or install another version of {package}",
                    cause=exc,
                ) from None

        return guarded

    return guard


class Fixture(NamedTuple):
    """A fixture that an item uses. `loop_scope` is the one that pytest-asyncio was given for it."""

    name: str
    scope: str
    function: Callable[..., Any]
    parameters: tuple[str, ...]
    loop_scope: str | None


@_private_to("pytest")
def fixtures_of(item: pytest.Function) -> list[Fixture]:
    """Without the item's plain parameters."""
    found = {name: defs[-1] for name, defs in item._fixtureinfo.name2fixturedefs.items() if defs}
    return [
        Fixture(name, each.scope, each.func, each.argnames, getattr(each.func, "_loop_scope", None))
        for name, each in found.items()
        if getattr(each.func, "__name__", "") != "get_direct_param_fixture_func"
    ]


@_private_to("pytest")
def parameter_names(item: pytest.Function) -> tuple[str, ...]:
    return item._fixtureinfo.argnames


@_private_to("pytest")
def parameter_ids(item: pytest.Function) -> list[str]:
    return list(item.callspec._idlist)


@_private_to("pytest")
def fail_along(config: pytest.Config, node_id: str, items: Iterable[pytest.Item]) -> None:
    """Have --lf run `items` if `node_id` failed last time."""
    plugin = config.pluginmanager.get_plugin("lfplugin")
    if plugin and plugin.active and node_id in map(str, plugin.lastfailed):
        # Before pytest 9.2 the keys are strings.
        plugin.lastfailed.update((getattr(item, "id", item.nodeid), True) for item in items)


@_private_to("pytest")
def matching(
    config: pytest.Config, items: list[pytest.Item], *, by_keyword: bool, by_mark: bool
) -> list[pytest.Item]:
    """The items that -k and -m keep. Nobody is told that the others were deselected."""
    from _pytest import mark

    silent: Any = copy.copy(config)
    silent.hook = SimpleNamespace(pytest_deselected=lambda items: None)
    kept = list(items)
    if by_keyword:
        mark.deselect_by_keyword(kept, silent)
    if by_mark:
        mark.deselect_by_mark(kept, silent)
    return kept


@_private_to("pytest")
def renewal_of(item: pytest.Function) -> Callable[[], None]:
    """A function that tears down the item's own fixtures, and sets them up again.

    It raises whatever a fixture raises.
    """
    state, stash = item.session._setupstate, item.stash._storage
    tear_down, set_up, new_request = state.teardown_exact, state.setup, item._initrequest

    def renew() -> None:
        kept = dict(stash)
        try:
            tear_down(item.parent)  # type: ignore[arg-type]
        finally:
            stash.update(kept | stash)  # tmp_path takes out what only a new report would put back
            if item.instance is not None:
                for name in ("_instance", "_obj"):
                    vars(item).pop(name, None)
            new_request()
            set_up(item)

    return renew


@_private_to("pytest")
def log_handlers(config: pytest.Config) -> list[logging.Handler]:
    plugin = config.pluginmanager.get_plugin("logging-plugin")
    return [plugin.caplog_handler, plugin.report_handler] if plugin else []


@_private_to("pytest")
def stream_between_phases(config: pytest.Config, name: str) -> Any:
    """The "stdout" or "stderr" that pytest found, and puts back between an item's phases."""
    manager: Any = config.pluginmanager.get_plugin("capturemanager")
    side = getattr(manager._global_capturing, name.removeprefix("std"))
    return getattr(getattr(side, "syscapture", side), "_old", None)


@_private_to("pytest")
def write_past_capture(config: pytest.Config, text: str) -> None:
    """Write to the terminal without its reporter counting the columns."""
    plugins: Any = config.pluginmanager
    file = plugins.get_plugin("terminalreporter")._tw._file
    file.write(text)
    file.flush()


@_private_to("pytest")
def debug_from(frame: FrameType) -> None:
    from _pytest.debugging import pytestPDB

    pytestPDB._init_pdb("set_trace").set_trace(frame)  # type: ignore[no-untyped-call]


@_private_to("pytest-xdist")
def queued_items(session: pytest.Session, *, only_next: bool) -> list[pytest.Item]:
    """What this worker runs after the current item. xdist itself tells it only the next."""
    plugins: Iterable[Any] = session.config.pluginmanager.get_plugins()
    [worker] = (plugin for plugin in plugins if type(plugin).__name__ == "WorkerInteractor")
    indexes = [worker.nextitem_index]
    if not only_next:
        with worker.torun.lock() as queue:
            indexes += queue
    return [session.items[index] for index in indexes if type(index) is int]


@_private_to("pytest-xdist")
def stop_workers(config: pytest.Config, reason: str) -> None:
    controller: Any = config.pluginmanager.get_plugin("dsession")
    controller.shouldstop = controller.shouldstop or reason


@_private_to("anyio")
def anyio_loop() -> asyncio.AbstractEventLoop | None:
    """The loop of anyio's fixtures, unless they run on another backend or there are none."""
    runner = sys.modules["anyio.pytest_plugin"]._current_runner
    return runner.get_loop() if hasattr(runner, "get_loop") else None


def check_asyncio_version() -> None:
    if not hasattr(sys.modules["pytest_asyncio.plugin"], "_session_scoped_runner"):
        raise RefusedError(
            f"under pytest-asyncio {version('pytest-asyncio')} the target would not run on the "
            "event loop of its fixtures: install pytest-asyncio 1.1 or later"
        )


@_private_to("pytest-asyncio")
def asyncio_loop(item: pytest.Function, scope: str) -> asyncio.AbstractEventLoop:
    runner: asyncio.Runner = item._request.getfixturevalue(f"_{scope}_scoped_runner")
    return runner.get_loop()


def is_async(function: Callable[..., Any]) -> bool:
    """Also under the sync wrapper that an old pytest-asyncio, or `digline.suite`, put around it."""
    layers = function, inspect.unwrap(function)
    return any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in layers)
