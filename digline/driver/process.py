"""A pytest child process, from its start to its reply."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from digline import wire
from digline.core.basics.refusal import Failure
from digline.core.gate.suite import NOT_JUDGED
from digline.core.lifecycle.results import SessionFailure, SessionResult
from digline.driver.channel import Channel, ChildRequest, Done, Progress, Said
from digline.system import processes
from digline.system.disk import refusing
from digline.wire.advice import commands
from digline.wire.sessions import session_facts

#: Seconds between two polls, and those that a child gets to tear down its fixtures and go.
POLL, _GRACE = 0.02, 2.0


class Child:
    """A pytest process that is running.

    `poll` never blocks, so that a server can wait for it as well as a command can.

    :param patience: The seconds after which a child that gives no sign of life counts as hung.
    """

    def __init__(self, request: ChildRequest, cwd: Path, patience: float = math.inf) -> None:
        self._request = request
        self._cwd = cwd
        self._patience = patience
        self._heard = time.monotonic()
        self._reply: dict[str, Any] | None = None
        self._stopped = False
        self.progress: Progress | None = None
        self.said: dict[str, str] = {}
        # The child watches its stdin, which closes when this process ends in any way.
        apart: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "start_new_session": True,
        }
        with refusing("start pytest in", cwd):
            self._folder = tempfile.TemporaryDirectory(prefix="digline-")
            self._channel = Channel(Path(self._folder.name))
            self._channel.ask(request)
            # With -P, as under the `pytest` command, the working folder is not on sys.path.
            command = [sys.executable, "-P", "-m", "pytest_digline.child", self._folder.name]
            self._process = subprocess.Popen(
                command, cwd=cwd, **(apart if request.detached else {})
            )

    def poll(self) -> dict[str, Any] | None:
        """The reply, once there is one. After a crash or a hang, it says that."""
        status = self._process.poll()
        for record in self._channel.receive():
            self._heard = time.monotonic()
            if isinstance(record, Done):
                self._reply = record.reply
            elif isinstance(record, Said):
                self.said[record.about] = record.text
            else:
                self.progress = record
        silence = time.monotonic() - self._heard
        if self._reply:
            # A thread that user code left running can keep the child from exiting.
            lingers = self._request.detached and silence > _GRACE
            return self._reply if status is not None or lingers else None
        if status is not None:
            how = f"was ended by signal {-status}" if status < 0 else "exited"
            sentence = f"pytest {how} before it had a result"
            return self._lost(Failure(sentence, exit_code=None if status < 0 else status))
        if silence > self._patience:
            sentence = f"pytest was stopped after {self._patience:g} s with no sign of life"
            return self._lost(
                Failure(f"{sentence}: --idle-timeout sets that limit", "TimeoutError")
            )
        return None

    def _lost(self, failure: Failure) -> dict[str, Any]:
        request = self._request
        again = commands.rerun(self._cwd, request.arguments, loading=request.listing)
        lost = SessionFailure(replace(failure, reproduce=again), NOT_JUDGED)
        return wire.plain(session_facts(SessionResult(failures=(lost,))))

    def stop(self) -> None:
        """Give a detached child Ctrl-C and a moment, and then kill it and all that it started."""
        if self._stopped:
            return
        process, known = self._process, []
        if process.poll() is None:
            known = processes.descendants(process.pid)
            with contextlib.suppress(subprocess.TimeoutExpired, OSError):
                if not self._reply:
                    self._interrupt()
                    process.wait(_GRACE)
        if process.poll() is None:
            known += processes.descendants(process.pid)
        processes.kill(process.pid, known)
        process.kill()
        process.wait()
        self._stopped = True

    def _interrupt(self) -> None:
        if sys.platform != "win32":
            self._process.send_signal(signal.SIGINT)
        elif self._process.stdin:  # Windows can send Ctrl-C only to all of a console's processes
            os.write(self._process.stdin.fileno(), b"!")

    def close(self) -> None:
        if self._process.stdin:
            self.stop()
            self._process.stdin.close()
        self._folder.cleanup()
