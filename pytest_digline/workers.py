"""What passes between an xdist controller and its workers, which may share no files."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from digline.store.location import find_store
from pytest_digline.options import MAIL, OPTIONS, Options, from_controller

if TYPE_CHECKING:
    from pytest_digline.reporter import Reporter


class Controller:
    """Sends each worker what it needs of the store, and hands their messages to the reporter."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._reporter: Reporter | None = None

    def reporter(self) -> Reporter:
        if self._reporter is None:
            from pytest_digline.reporter import Reporter

            self._reporter = Reporter(self._config)
        return self._reporter

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        options, root = self._config.stash[OPTIONS], find_store(self._config.rootpath)
        spec = node.gateway.spec
        node.workerinput[MAIL] = {
            "options": options._asdict(),
            "store": str(root) if spec.popen and not spec.chdir else dict(_needed(root, options)),
            "climb": len(self._config.rootpath.parts) - len(root.parent.parts),
            "dist": self._config.getoption("dist"),
        }

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        # Reports are kept to the end of the session, and answers should not be.
        if parcel := vars(report).pop(MAIL, None):
            self.reporter().unpack(parcel)
        yield

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if parcel := getattr(node, "workeroutput", {}).pop(MAIL, None):
            self.reporter().unpack(parcel)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            if self._reporter:
                self._reporter.conclude(session)


def _needed(root: Path, options: Options) -> Iterator[tuple[str, bytes]]:
    """The baselines, and the stored runs that the flags can mean."""
    paths = list(root.glob("*/baselines/*.jsonl"))
    if options.run or options.rejudge or options.resume:
        from digline.store.suite_store import Store
        from pytest_digline.sources import stored_run

        suite_stores = Store(root).suites()
        paths += [
            file.path for suite_store in suite_stores if (file := stored_run(suite_store, options))
        ]
    return ((path.relative_to(root).as_posix(), path.read_bytes()) for path in paths)


def queued_items(session: pytest.Session) -> list[pytest.Item]:
    """The items that this worker is sure to run after the current one.

    xdist tells a worker only its next item, so this reads its private queue. Where that has
    changed, or where items can be stolen from it, calling ahead would call cases twice.
    """
    plugins = session.config.pluginmanager.get_plugins()
    try:
        worker = next(plugin for plugin in plugins if type(plugin).__name__ == "WorkerInteractor")
        indexes = [worker.nextitem_index]
        if (from_controller(session.config) or {}).get("dist") != "worksteal":
            with worker.torun.lock() as queue:
                indexes += queue
        return [session.items[index] for index in indexes if type(index) is int]
    except (AttributeError, StopIteration, TypeError):
        return []
