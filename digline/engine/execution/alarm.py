"""Interrupts a call on the main thread when its time is up.

A serial target runs on the main thread, as a test does, so that debuggers and fixtures tied to a
thread work. Only a signal can get it out of a hang there. On Windows that has to be Ctrl-C's own,
since no other ends a sleep.
"""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from digline.engine.execution.steps import CallTimeout, Raised
from digline.engine.execution.waking import wake_main_thread
from digline.transport.deadline import DEADLINE

_TICK = 0.05
_GRACE = 1.0
# SIGALRM belongs to pytest-timeout and to the user's own code.
_SIGNAL = getattr(signal, "SIGVTALRM", signal.SIGINT)


def available() -> bool:
    return threading.current_thread() is threading.main_thread()


class Alarm:
    """Watches one call at a time, from `start` to `close`."""

    def __init__(self) -> None:
        self._deadline: float | None = None
        self._rung = 0
        self._sent = False
        self._woken = False
        self._closed = threading.Event()
        self._watcher: threading.Thread | None = None
        self._previous: Any = None

    def start(self) -> None:
        self._previous = signal.signal(_SIGNAL, self._ring)
        self._watcher = threading.Thread(target=self._watch, name="digline-alarm", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        if self._watcher:
            self._closed.set()
            self._watcher.join()
            self._watcher = None
            signal.signal(_SIGNAL, self._previous or signal.SIG_DFL)

    def disarm(self) -> None:
        """Let the current call take as long as it likes, as when a debugger has stopped it."""
        self._deadline = None

    def call(self, function: Callable[[], Any], seconds: float) -> Any:
        """What `function` returns, or `Raised`. Only Ctrl-C gets through."""
        deadline = time.monotonic() + seconds
        token = DEADLINE.set(deadline)
        tracer = sys.gettrace()
        self._rung, self._woken = 0, False
        try:
            try:
                self._deadline = deadline
                value = function()
                late = self._deadline is not None and time.monotonic() > deadline
            finally:
                self._deadline = None
            return Raised(CallTimeout()) if late and not isinstance(value, Raised) else value
        except KeyboardInterrupt:
            raise
        except BaseException as exc:
            # Closing the socket that a call waited for makes that call raise an error of its own.
            return Raised(CallTimeout().with_traceback(exc.__traceback__) if self._woken else exc)
        finally:
            if self._rung > 1:
                sys.settrace(tracer)
            DEADLINE.reset(token)

    def _is_due(self) -> bool:
        deadline = self._deadline
        return deadline is not None and time.monotonic() > deadline + self._rung * _GRACE

    def _watch(self) -> None:
        while not self._closed.wait(_TICK):
            if self._is_due():
                self._send()

    def _send(self) -> None:
        if sys.platform != "win32":
            signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
        elif signal.getsignal(_SIGNAL) == self._ring and not self._sent:
            self._sent = True
            signal.raise_signal(_SIGNAL)
            time.sleep(_TICK)
            if self._sent:  # the handler has not run, so the thread is in a wait
                self._woken = True
                wake_main_thread()

    def _ring(self, number: int, frame: FrameType | None) -> None:
        sent, self._sent = self._sent, False
        if number == signal.SIGINT and not sent and callable(self._previous):
            self._previous(number, frame)  # a person's Ctrl-C
        if not self._is_due():
            return
        self._rung += 1
        if self._rung > 1:
            # A bare `except:` swallowed the first one. Raise again from inside that handler.
            sys.settrace(lambda *_: None)
            while frame and frame.f_code is not Alarm.call.__code__:
                frame.f_trace = _raise_at_next_line
                frame = frame.f_back
        raise CallTimeout


def _raise_at_next_line(frame: FrameType, event: str, argument: object) -> Any:
    if event == "line" and isinstance(sys.exception(), CallTimeout):
        raise CallTimeout
    return _raise_at_next_line
