"""Catches, as exceptions, the failures that are no case's result. PYTEST_DONT_REWRITE

Authorship needs the exception's frames, which no report has. This module is also named with -p,
which is how it reaches xdist's workers.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import Any

import msgspec
import pytest
from msgspec import Struct
from msgspec.structs import replace

from digline.core.basics.refusal import Failure, describe, is_ours, raised_in
from digline.core.formats import codec
from digline.core.gate.suite import BUG, NOT_JUDGED, REFUSED
from digline.system.console import printable
from pytest_digline.calling.setup_failures import skip_of
from pytest_digline.collect.item import CaseItem

_MAIL = "digline-failures"


class Caught(Struct, frozen=True):
    """An exception that is no case's result.

    One that was met while `collecting` shows again without a call. pytest has `shown` the person
    its traceback, or else it gave just the message or nothing.
    """

    failure: Failure
    exit_code: int
    collecting: bool
    shown: bool


class FailureCollector:
    """The plugin that catches them."""

    def __init__(self) -> None:
        self.failures: list[Caught] = []
        self.skipped_files: list[Failure] = []
        self._collecting = self._loading = True
        self._last: BaseException | None = None

    def note(
        self,
        exc: BaseException,
        sentence: str | None = None,
        *,
        shown: bool = False,
        place: str | None = None,
    ) -> None:
        """`place` stands in where the exception has no frame in user code."""
        exc = _unwrapped(exc)
        if exc is self._last:  # on its way out, it passes several hooks
            return
        self._last = exc
        own = is_ours(exc)
        failure = describe(exc, sentence, loading=self._loading)
        if isinstance(exc, pytest.UsageError) and raised_in(exc).startswith("_pytest."):
            refused = "pytest refused its arguments or its configuration"
            failure = replace(failure, sentence=refused, locations=())
        failure = replace(
            failure,
            kind=failure.kind or type(exc).__name__,
            locations=failure.locations or ((place,) if place else ()),
        )
        code = BUG if failure.unexpected else REFUSED if self._loading or own else NOT_JUDGED
        self.failures.append(Caught(failure, code, self._collecting, shown or own))

    def tell_the_operator(self) -> None:
        for noted in self.failures:
            if not noted.shown and noted.failure.locations and sys.__stderr__:
                print(printable(f"digline: {noted.failure}"), file=sys.__stderr__)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except Exception as exc:
            self.note(exc, shown=_is_pytests(exc) and not isinstance(exc, pytest.UsageError))
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except pytest.UsageError as exc:
            if not raised_in(exc).startswith("xdist."):  # an echo of a worker's
                self.note(exc)
            raise

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        try:
            report = yield
        except SystemExit as exc:  # it would end the collection of every other file
            self.note(exc, shown=True, place=str(collector.path))
            text = printable(str(self.failures[-1].failure))
            return pytest.CollectReport(collector.nodeid, "failed", text, None)
        if report.skipped:
            self.skipped_files.append(skip_of(report, f"pytest skipped {collector.nodeid}"))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        self._collecting = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._collecting = self._loading = False

    def pytest_exception_interact(
        self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]
    ) -> None:
        assert call.excinfo
        exc = call.excinfo.value
        if call.when == "collect":
            self.note(exc, shown=True, place=str(node.path))
        elif call.when == "teardown":
            self.note(exc, "a fixture failed in its teardown", shown=True)
        elif not isinstance(node, CaseItem):
            self.note(exc, "a test that is no suite failed", shown=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.note(excinfo.value, shown=True)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception):
            self.note(excinfo.value, "pytest.exit was called")
        elif excinfo.type is KeyboardInterrupt:  # pytest stops itself with subclasses
            self._loading = False
            self.note(excinfo.value, "pytest was interrupted", shown=True)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            if isinstance(ending := sys.exception(), pytest.UsageError):
                self.note(ending)
            output[_MAIL] = codec.encode(self.failures)
        yield

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if mail := getattr(node, "workeroutput", {}).pop(_MAIL, None):
            sent = msgspec.json.decode(mail, type=list[Caught])
            self.failures += [noted for noted in sent if noted not in self.failures]


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        config.pluginmanager.register(FailureCollector())


def _is_pytests(exc: BaseException) -> bool:
    return type(exc).__module__.partition(".")[0] in ("pytest", "_pytest")


def _unwrapped(exc: BaseException) -> BaseException:
    """What was really raised, where pytest or this plugin put its text into another exception."""
    while exc.__cause__ and raised_in(exc).startswith(("_pytest.", "pytest_digline.")):
        if not (_is_pytests(exc) or isinstance(exc, ImportError)):
            break
        exc = exc.__cause__
    return exc
