"""The tasks and threads that a step starts, and which of them may serve other samples too.

A worker that one sample starts on first use has that sample's context, whoever it works for. All
that tells it from an ordinary task is that it is still there when its sample is over.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextvars import Context
from typing import Any

#: The code of the work that has been seen to end with its step, and of the work that has not.
_SHORT_LIVED: set[object] = set()
_LONG_LIVED: set[object] = set()


class _Running(threading.local):
    work: Work | None = None


#: What this thread is doing for an executor.
IN_EXECUTOR = _Running()


class Work:
    """A task, a thread, or a function that was sent to an executor.

    :param parent: The work that started it. None for the step's own code.
    :param code: What it runs. Work with the same code is taken to live as long.
    :param runner: Its task or its thread.
    """

    __slots__ = ("_runner", "bystanders", "code", "ended", "parent")

    def __init__(self, parent: Work | None, code: object, runner: Any = None) -> None:
        self.parent = parent
        self.code = code
        self._runner = runner
        self.ended = False
        #: The other steps that were running when it made a model call, which may have been theirs.
        self.bystanders: set[Any] = set()

    @property
    def is_over(self) -> bool:
        runner = self._runner
        if runner is None:
            return self.ended
        if isinstance(runner, threading.Thread):
            return not runner.is_alive()
        return bool(runner.done() or runner.cancelling())

    @property
    def may_be_a_worker(self) -> bool:
        return not self.is_over and (self.code not in _SHORT_LIVED or self.code in _LONG_LIVED)

    def lineage(self) -> Iterator[Work]:
        """This work, and all that led to it."""
        work: Work | None = self
        while work:
            yield work
            work = work.parent


class Background:
    """All the work of one step."""

    def __init__(self) -> None:
        self._by_runner: dict[object, Work] = {}
        #: The tasks and the executors' functions that have not ended.
        self.unfinished: set[Work] = set()
        #: The work under which a model call was made while other steps were running.
        self.shared: set[Work] = set()

    def add_task(self, task: Any, code: object) -> None:
        work = self._by_runner[task] = Work(self.current(), code, task)
        self.unfinished.add(work)
        task.add_done_callback(lambda _: self.end(work))

    def add_function(self, code: object) -> Work:
        work = Work(self.current(), code)
        self.unfinished.add(work)
        return work

    def end(self, work: Work) -> None:
        work.ended = True
        self.unfinished.discard(work)
        if work.bystanders:
            _SHORT_LIVED.add(work.code)

    def current(self) -> Work | None:
        """The work that is running here and now. None for the step's own code."""
        asyncio = sys.modules.get("asyncio")
        task = asyncio.current_task() if asyncio and asyncio._get_running_loop() else None
        return self._by_runner.get(task) or IN_EXECUTOR.work or self._own_thread()

    def _own_thread(self) -> Work | None:
        """A thread that was started in a copy of the step's context."""
        thread = threading.current_thread()
        target = getattr(thread, "_target", None)
        if not isinstance(getattr(target, "__self__", None), Context):
            return None
        return self._by_runner.setdefault(thread, Work(None, threading.Thread, thread))

    def note_call(self, bystanders: set[Any]) -> None:
        """A model call is being made here, while the steps in `bystanders` are running too."""
        if current := self.current():
            for work in current.lineage():
                work.bystanders |= bystanders
                self.shared.add(work)

    def has_company(self) -> bool:
        """Whether other code of this step may be running beside the caller."""
        if IN_EXECUTOR.work is not None:
            return True
        if not self.unfinished:
            return False
        current = self.current()
        return bool(self.unfinished - set(current.lineage() if current else ()))

    def workers(self) -> list[Work]:
        """The shared work that is still running. Call it when the step is over."""
        found = [work for work in list(self.shared) if not work.is_over]
        _LONG_LIVED.update(work.code for work in found)
        return found
