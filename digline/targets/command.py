"""An application that runs as a command, once a call."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import IO

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, UsageError, os_refusal
from digline.core.records.case import Case
from digline.core.records.response import LONGEST_ANSWER, Response
from digline.targets.base import callers_folder, conversation_of
from digline.targets.replies import Application
from digline.transport.retry import time_allowed
from digline.transport.secrets import Secrets

_LONGEST_STDERR = 2000


@dataclass(frozen=True)
class Command(Application):
    """Runs `command` with no shell: the case as JSON on stdin, and the answer on stdout.

    The answer is text, or JSON when there is an `output_path`.

    :param timeout: Seconds for a call. Defaults to the suite's.
    :param folder: Where it runs. Defaults to the folder of the file that makes the target.
    """

    command: Sequence[str | os.PathLike[str]] = field(repr=False)
    _: KW_ONLY
    timeout: float | None = None
    folder: Path = field(default_factory=callers_folder)

    def __post_init__(self) -> None:
        super().__post_init__()
        words = self.command if isinstance(self.command, list | tuple) else ()
        sound = all(isinstance(w, str | os.PathLike) and "\0" not in str(w) for w in words)
        if not (words and words[0] and sound):
            raise UsageError(
                'command must be a list of words, such as ["node", "app.js"]', key="command"
            )
        if self.timeout is not None:
            values.number(self.timeout, "timeout", positive=True)

    def preflight(self) -> None:
        if not self._program():
            sentence = "the program that command names is not there, or is not executable"
            raise RefusedError(sentence, private=os.fspath(self.command[0]))

    def _program(self) -> str | None:
        """Its whole path: by itself Windows finds neither npx.cmd nor a path under `folder`."""
        place, name = os.path.split(self.command[0])
        found = shutil.which(name, path=os.path.join(self.folder, place) if place else None)
        return found and os.path.abspath(found)

    def __call__(self, case: Case) -> Response:
        given = {"id": case.id, "vars": dict(case.vars), "expected": case.expected}
        given |= {"context": case.context, "metadata": dict(case.metadata)}
        given |= conversation_of(case)
        started = time.monotonic()
        printed = self._run(json.dumps(values.plain(given, "the case")).encode() + b"\n")
        latency_ms = round((time.monotonic() - started) * 1000, 3)
        if self.output_path:
            return self.read(printed, latency_ms, Secrets("", {}))
        try:
            text = printed.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
        except UnicodeDecodeError as exc:
            raise RefusedError(f"the command's output is not UTF-8 at byte {exc.start}") from None
        if not text.strip():
            raise RefusedError("the command printed no answer")
        return Response(text, latency_ms=latency_ms)

    def _words(self) -> Sequence[str | os.PathLike[str]]:
        program = self._program() if sys.platform == "win32" else None
        return [program, *self.command[1:]] if program else self.command

    def _run(self, given: bytes) -> bytes:
        # Files, not pipes: a process that the command leaves behind would hold a pipe open.
        new = tempfile.TemporaryFile
        with new() as stdin, new() as stdout, new() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    self._words(),
                    cwd=self.folder,
                    # Or a Python program would print in the system's code page.
                    env={"PYTHONIOENCODING": "utf-8", **os.environ.copy()},
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                )
            except OSError as exc:
                raise os_refusal("start", "the command", exc) from None
            try:
                code = _wait(process, time_allowed(self.timeout), stdout, stderr)
            finally:
                if process.poll() is None:
                    _kill(process)
            if code:
                stderr.seek(max(0, _size(stderr) - _LONGEST_STDERR))
                ended = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
                said = stderr.read().decode("utf-8", "replace").strip()
                raise RefusedError(f"the command {ended}", private=said)
            stdout.seek(0)
            return stdout.read()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _wait(process: subprocess.Popen[bytes], seconds: float, *outputs: IO[bytes]) -> int:
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
        if max(map(_size, outputs)) > LONGEST_ANSWER:
            raise RefusedError(f"the command printed more than {LONGEST_ANSWER:,} bytes")
        if process.returncode is not None:
            return process.returncode
        if time.monotonic() > deadline:
            raise RefusedError(f"the command timed out after {seconds:.3g} s")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End the command and its descendants.

    They stay in pytest's process group, so that Ctrl-C and a cancelled run reach them too.
    """
    from digline.system import processes

    descendants = processes.descendants(process.pid)
    process.kill()
    processes.kill_each(descendants)
    process.wait()
