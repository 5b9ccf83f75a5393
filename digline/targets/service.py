"""The program behind an HTTP target that has `start`."""

from __future__ import annotations

import atexit
import os
import re
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path

from digline.core.basics.refusal import StopSuite, os_refusal
from digline.llm.gateway import dispatcher
from digline.system.program import Program, Words, describe_exit
from digline.transport.secrets import HIDDEN, mask_secrets

PORT = "${PORT}"

_WHO = "the program that start names"
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.I)
_SHOWN_OUTPUT = 2000
#: A dying program closes its sockets a moment before it has an exit code.
_TIME_TO_DIE = 0.25

_STARTED: list[Service] = []


def stop_services() -> None:
    """End every program that was started. The next call of its target starts it anew."""
    while _STARTED:
        _STARTED.pop().stop()


atexit.register(stop_services)


class Service:
    """Starts a program once, on a free port, for all the threads that call it."""

    def __init__(self, words: Words, folder: Path) -> None:
        self._words = words
        self._folder = folder
        self._lock = threading.RLock()
        self._program: Program | None = None
        self._port = 0
        self._ready = False

    def port(self, answers: Callable[[int, float], bool], seconds: float) -> int:
        """The port of the running program, which is started first if need be.

        :param answers: Whether a request to this port gets a reply within so many seconds.
        :param seconds: How long it may take to start.
        """
        with self._lock:
            if not self._ready:
                with dispatcher.starting_program() as variables:
                    self._program = self._program or self._start(variables)
                    self._wait(self._program, answers, seconds)
                self._ready = True
            self.require_running(wait=0)
            return self._port

    def require_running(self, wait: float = _TIME_TO_DIE) -> None:
        """Stop the suite if the program has died, since no later case could be answered."""
        program = self._program
        if program and (code := program.exit_code(wait)) is not None:
            raise StopSuite(f"{_WHO} {describe_exit(code)}", private=self._last_output(program))

    def stop(self) -> None:
        program, self._program, self._ready = self._program, None, False
        if program:
            program.stop()

    def _start(self, variables: dict[str, str]) -> Program:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        port = str(self._port)
        words = [os.fspath(word).replace(PORT, port) for word in self._words]
        python = {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
        try:
            program = Program(
                words, self._folder, {**python, **os.environ.copy(), **variables, "PORT": port}
            )
        except OSError as exc:
            raise StopSuite(os_refusal("start", _WHO, exc).sentence, private=words[0]) from None
        _STARTED.append(self)
        return program

    def _wait(
        self, program: Program, answers: Callable[[int, float], bool], seconds: float
    ) -> None:
        deadline = time.monotonic() + seconds
        self.require_running(wait=0)
        while not answers(self._port, max(0.001, deadline - time.monotonic())):
            self.require_running(wait=0.02)
            if time.monotonic() > deadline:
                raise StopSuite(
                    f"{_WHO} did not answer at url within {seconds:.3g} s: "
                    "it must listen on the port in the environment variable PORT",
                    private=self._last_output(program),
                )

    def _last_output(self, program: Program) -> str | None:
        """End the program, and give the end of its output without keys and addresses."""
        with self._lock:
            text = mask_secrets(program.stop())
        for name, value in os.environ.copy().items():
            if _SECRET_NAME.search(name) and len(value) >= 8:
                text = text.replace(value, HIDDEN)
        text = re.sub(rf"\b{self._port}\b", PORT, text)
        return "..." * (len(text) > _SHOWN_OUTPUT) + text[-_SHOWN_OUTPUT:] or None
