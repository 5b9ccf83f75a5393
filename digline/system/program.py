"""A program that runs beside pytest, and ends with all of its children."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from digline.core.basics.refusal import RefusedError, UsageError

Words = Sequence[str | os.PathLike[str]]

#: The seconds in which a program may end by itself, after SIGTERM.
_GRACE = 1.0
_LONGEST_OUTPUT = 4000
#: Its stdin closes when this process ends in any way, and it then kills a process group.
_KEEPER = 'read line; kill -s KILL -- "-$1"'


def find_program(word: str | os.PathLike[str], folder: Path) -> str | None:
    """Its whole path: by itself Windows finds neither npx.cmd nor a path under `folder`."""
    place, name = os.path.split(word)
    found = shutil.which(name, path=os.path.join(folder, place) if place else None)
    return found and os.path.abspath(found)


def check_words(words: object, key: str) -> None:
    """Refuse a setting that is not a program and its arguments."""
    given = words if isinstance(words, list | tuple) else ()
    sound = all(isinstance(word, str | os.PathLike) and "\0" not in str(word) for word in given)
    if not (given and given[0] and sound):
        raise UsageError(f'{key} must be a list of words, such as ["node", "app.js"]', key=key)


def require_program(words: Words, folder: Path, key: str) -> None:
    if not find_program(words[0], folder):
        sentence = f"the program that {key} names is not there, or is not executable"
        raise RefusedError(sentence, private=os.fspath(words[0]))


def runnable_words(words: Words, folder: Path) -> Words:
    program = find_program(words[0], folder) if sys.platform == "win32" else None
    return [program, *words[1:]] if program else words


def describe_exit(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"


class Program:
    """A running program, in a process group of its own. It raises OSError if it cannot start.

    The group holds even the children that have lost their parent. A keeper process ends it when
    pytest is killed.
    """

    def __init__(self, words: Words, folder: Path, environment: Mapping[str, str]) -> None:
        self._keeper: subprocess.Popen[bytes] | None = None
        self._output: str | None = None
        with contextlib.ExitStack() as on_failure:
            # A file, since a program blocks on a pipe that nobody reads.
            self._file = on_failure.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                runnable_words(words, folder),
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,  # some servers end when it closes
                stdout=self._file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            on_failure.callback(self.stop)
            if sys.platform != "win32":
                self._keeper = subprocess.Popen(
                    ["/bin/sh", "-c", _KEEPER, "digline-keeper", str(self._process.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            on_failure.pop_all()

    def exit_code(self, wait: float = 0) -> int | None:
        """None while it runs, or has not ended in `wait` seconds."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(wait)
        return self._process.returncode

    def stop(self) -> str:
        """End it and all that it started, and give the end of what it printed."""
        if self._output is None:
            self._end_processes()
            with self._file as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - _LONGEST_OUTPUT))
                self._output = file.read().decode("utf-8", "replace").strip()
        return self._output

    def _end_processes(self) -> None:
        from digline.system import processes

        process = self._process
        known = processes.descendants(process.pid) if process.poll() is None else []
        try:
            if sys.platform != "win32" and process.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGTERM)
                self.exit_code(_GRACE)
        finally:
            processes.kill(process.pid, known)
            for each in filter(None, (process, self._keeper)):
                each.kill()
                each.communicate()
