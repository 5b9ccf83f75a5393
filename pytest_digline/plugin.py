"""The entry point. It loads the rest of digline only when a project has a suite or a store.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from types import MethodType
from typing import TYPE_CHECKING, Any

import pytest

from digline.store.location import find_store
from pytest_digline import hookspecs
from pytest_digline.options import (
    GATEWAY_FIXTURE,
    MARKER,
    OPTIONS,
    REPORTED,
    Options,
    add_options,
    from_controller,
    read_options,
)
from pytest_digline.own_imports import skip_assert_rewriting

if TYPE_CHECKING:
    from pytest_digline.calling.gateway import GatewayAddresses
    from pytest_digline.session import SuiteSession

SUITES, CONTROLLER = "digline-suites", "digline-controller"


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    early_config.add_cleanup(skip_assert_rewriting())
    with _reporting_a_failed_start(early_config, early_config.known_args_namespace):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    with _reporting_a_failed_start(config, config.option):
        return (yield)


@contextlib.contextmanager
def _reporting_a_failed_start(config: pytest.Config, flags: object) -> Iterator[None]:
    """With no session, the files that were asked for would be missing, or an earlier run's."""
    try:
        yield
    except (Exception, SystemExit) as exc:
        summary, report = (getattr(flags, f"digline_{name}", None) for name in ("markdown", "html"))
        if (summary or report) and REPORTED not in config.stash and not from_controller(config):
            from digline.core.basics.refusal import RefusedError
            from digline.core.lifecycle.results import SessionResult
            from pytest_digline.reporting import report_files

            with contextlib.suppress(RefusedError):  # the first failure is the one to show
                result = report_files.add_refusal(SessionResult(), exc)
                report_files.write(config.invocation_params.dir, summary, report, result)
        raise


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: a case of a digline suite, which may cost money")
    sent = from_controller(config)
    config.stash[OPTIONS] = Options(**sent["options"]) if sent else read_options(config)


@pytest.hookimpl(wrapper=True)
def pytest_sessionstart(session: pytest.Session) -> Generator[None]:
    yield  # xdist has set up its workers
    config = session.config
    wanted = config.stash[OPTIONS] != Options() or find_store(config.rootpath).is_dir()
    if config.pluginmanager.has_plugin("dsession"):
        controller = config.pluginmanager.get_plugin(CONTROLLER)
        if wanted and controller:
            controller.reporter()
    elif wanted:
        suite_session(config)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config) -> None:
    from pytest_digline.reporting.workers import Controller

    config.pluginmanager.register(Controller(config), CONTROLLER)


def suite_session(config: pytest.Config) -> SuiteSession:
    """The plugin that collects and runs suites in this process."""
    plugin: SuiteSession | None = config.pluginmanager.get_plugin(SUITES)
    if plugin is None:
        from pytest_digline.session import SuiteSession

        plugin = SuiteSession(config)
        config.pluginmanager.register(plugin, SUITES)
    return plugin


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".toml":
        return None
    if not any(map(file_path.match, parent.config.getini("digline_files"))):
        if not parent.session.isinitpath(file_path):
            return None
        from digline.suites.toml_suite import may_be_suite

        if not may_be_suite(file_path):
            return None
    from pytest_digline.collect.toml_files import TomlFile

    return TomlFile.from_parent(parent, path=file_path)


@pytest.fixture(name=GATEWAY_FIXTURE, scope="session")
def gateway_addresses(pytestconfig: pytest.Config) -> GatewayAddresses:
    """The addresses of digline's gateway, for a subprocess or a client that it cannot see."""
    from pytest_digline.calling.gateway import GatewayAddresses, gateway_of

    return GatewayAddresses(gateway_of(pytestconfig))


def pytest_digline_checks() -> Sequence[Any]:
    from digline.suites.catalogue import CHECKS

    return CHECKS


def pytest_digline_providers() -> Sequence[Any]:
    from digline.llm.providers.builtin import PROVIDERS

    return PROVIDERS


def _suite_function(obj: Any) -> Any:
    """The function that declares a suite, or the object that a decorator has made of it."""
    function = obj.__func__ if type(obj) in (staticmethod, classmethod, MethodType) else obj
    if not callable(function) or issubclass(type(function), type):
        return None
    try:
        # `vars` keeps clear of objects that make up any attribute, such as mocks.
        return function if "digline_suite" in vars(function) else None
    except Exception:  # a proxy may raise anything
        return None


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None]:
    yield
    # The case comes last, so that the cases of one variant stand together.
    if function := _suite_function(metafunc.function):
        cases = vars(function)["digline_suite"].cases
        metafunc.parametrize("case", cases, ids=[case.id for case in cases])


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: object
) -> Generator[None, Any, Any]:
    if not (function := _suite_function(obj)):
        made = yield
        if type(made).__name__ == "UnitTestCase" and any(map(_suite_function, vars(obj).values())):
            raise collector.CollectError(
                f"{name}: a suite cannot be a method of a unittest.TestCase"
            )
        return made
    collection = suite_session(collector.config).collection
    collection.before_items(collector, function)
    return collection.adopt(collector, name, vars(function)["digline_suite"], (yield))


def pytest_exception_interact(
    node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any], report: Any
) -> None:
    """Show a refusal met while collecting as its sentence, without digline's traceback."""
    refusal = sys.modules.get("digline.core.basics.refusal")
    if refusal and call.when == "collect" and call.excinfo and refusal.is_ours(call.excinfo.value):
        report.longrepr = str(refusal.describe(call.excinfo.value))
