"""What passes between an xdist controller and its workers, which may share no files."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from digline.store.location import find_store, stores_above, stores_below
from digline.system.paths import relative
from pytest_digline.options import MAIL, OPTIONS, Options

if TYPE_CHECKING:
    from pytest_digline.reporting.reporter import Reporter

_FOR_WORKERS = (
    "*/baselines/*.jsonl",
    "*/answers/**/*.jsonl",
    "*/*/*/promoted/*.xz",
    "*/recordings/*/*/*.gz",
)


class Controller:
    """Sends each worker what it needs of the store, and hands their messages to the reporter."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._reporter: Reporter | None = None

    def reporter(self) -> Reporter:
        if self._reporter is None:
            from pytest_digline.reporting.reporter import Reporter

            self._reporter = Reporter(self._config)
        return self._reporter

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        options, root = self._config.stash[OPTIONS], self._config.rootpath
        spec = node.gateway.spec
        node.workerinput[MAIL] = {
            "options": options._asdict(),
            "stores": None if spec.popen and not spec.chdir else _copies(root, options),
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
                self._reporter.finish(session)


def _copies(rootdir: Path, options: Options) -> list[tuple[str, dict[str, bytes]]]:
    """Each store's folder and files. The first is the store of a suite that has no other."""
    stores = dict.fromkeys([find_store(rootdir), *stores_above(rootdir), *stores_below(rootdir)])
    return [(relative(store.parent, rootdir), dict(_needed(store, options))) for store in stores]


def _needed(root: Path, options: Options) -> Iterator[tuple[str, bytes]]:
    """The baselines, their answers, the recordings, and the stored runs that the flags can mean."""
    from digline.runs.opening import stored_run
    from digline.store.recordings.old_runs import runs_with_replies
    from digline.store.suite_store import Store

    paths = {path for pattern in _FOR_WORKERS for path in root.glob(pattern)}
    for each in Store(root).suites():
        paths.update(file.path for file in runs_with_replies(each))
        if options.mode != "fresh" and (run := stored_run(each, options.request())):
            paths.add(each.run_file(run.header.key).path)
    for path in paths:
        with contextlib.suppress(FileNotFoundError):  # another run has joined it into a pack
            yield relative(path, root), path.read_bytes()
