"""The entry of a pytest process that digline drives: `python -m pytest_digline.child FOLDER`."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

from digline import wire
from digline.driver.channel import Channel, Done, Progress
from digline.runs.promoting import NO_PROMOTION
from digline.system import processes, stdio
from pytest_digline.child import failures
from pytest_digline.child.plugin import DrivenSession
from pytest_digline.collect.item import CaseItem

_BEAT = 0.5


class Heartbeat:
    """Tells the driver how far the run is, and that it is alive.

    A case's calls have time-outs of their own, so all the time spent in them counts as life.
    """

    def __init__(self, channel: Channel, driven: DrivenSession) -> None:
        self._channel = channel
        self._driven = driven
        self._progress = Progress(0, 0)
        self._calling = False
        threading.Thread(target=self._beat, name="digline-pulse", daemon=True).start()

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT)
            if self._calling:
                self._send()

    def _send(self) -> None:
        ablation = self._driven.ablation
        self._channel.send(ablation.progress if ablation else self._progress)

    def pytest_keyboard_interrupt(self) -> None:
        self._calling = False

    def pytest_collectreport(self) -> None:
        self._send()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._progress = Progress(0, len(session.items))
        self._send()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        self._calling = isinstance(item, CaseItem)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        self._calling = False
        total = self._progress.total
        self._progress = Progress(min(self._progress.done + 1, total), total)
        self._send()


def _end_with_the_driver(folder: str) -> None:
    """A driver that was killed cannot stop this process, which would go on spending."""
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait() -> None:
        while os.read(lifeline, 1):  # on Windows, a byte stands for Ctrl-C
            signal.raise_signal(signal.SIGINT)
        shutil.rmtree(folder, ignore_errors=True)
        processes.kill(os.getpid(), processes.descendants(os.getpid()))
        os._exit(1)

    threading.Thread(target=wait, name="digline-lifeline", daemon=True).start()


def main(folder: str) -> None:
    channel = Channel(Path(folder))
    request = channel.request()
    if request.detached:
        # Ctrl-C is how the driver cancels, and one started with `&` passes it on as ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _end_with_the_driver(folder)
    stdio.harden()
    if request.imports_from_cwd:  # last, so that it hides nothing from any other project
        sys.path.append(os.getcwd())
    driven = DrivenSession(request, Path.cwd(), channel)
    plugins: list[object] = [driven, driven.collector]
    if request.for_agent:
        os.environ[NO_PROMOTION] = "1"
        # Cached bytecode hides an edit that keeps the file's size and comes within the second.
        sys.dont_write_bytecode = True
    if request.for_agent or request.ablation:
        plugins.append(Heartbeat(channel, driven))
    arguments = ["-p", failures.__name__, *["--collect-only"] * request.listing, *request.arguments]
    sys.argv = ["pytest", *arguments]
    try:
        status = int(pytest.main(arguments, plugins))
    except BaseException as exc:  # such as sys.exit in the root conftest
        driven.collector.note(exc)
        status = pytest.ExitCode.INTERNAL_ERROR
    channel.send(Done(wire.plain(driven.reply(status))))
    driven.collector.tell_the_operator()


if __name__ == "__main__":
    main(sys.argv[1])
