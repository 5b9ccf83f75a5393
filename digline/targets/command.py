"""An application that runs as a command, once a call."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import IO

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, os_refusal
from digline.core.records.case import Case
from digline.core.records.response import LONGEST_ANSWER, Response
from digline.llm.gateway.dispatcher import sample_variables
from digline.system.program import check_words, describe_exit, require_program, runnable_words
from digline.targets.base import callers_folder, conversation_of
from digline.targets.replies import Application
from digline.transport.retry import time_allowed
from digline.transport.secrets import Secrets

_LONGEST_STDERR = 2000


@dataclass(frozen=True)
class Command(Application):
    """A program that is run with no shell: the case as JSON on stdin, and the answer on stdout.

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
        check_words(self.command, "command")
        if self.timeout is not None:
            values.number(self.timeout, "timeout", positive=True)

    def preflight(self) -> None:
        require_program(self.command, self.folder, "command")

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

    def _run(self, given: bytes) -> bytes:
        # Files, not pipes: a process that the command leaves behind would hold a pipe open.
        new = tempfile.TemporaryFile
        with new() as stdin, new() as stdout, new() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    runnable_words(self.command, self.folder),
                    cwd=self.folder,
                    # Or a Python program would print in the system's code page.
                    env={"PYTHONIOENCODING": "utf-8", **os.environ.copy(), **sample_variables()},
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
                said = stderr.read().decode("utf-8", "replace").strip()
                raise RefusedError(f"the command {describe_exit(code)}", private=said)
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
