"""A counter for the terminal, while an item waits and the cases behind it finish."""

from __future__ import annotations

import contextlib
import time

import pytest

from pytest_digline import internals

_PATIENCE = 1.0


class Counter:
    """Writes after the dots and steps back, so that pytest's next dot overwrites it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._terminal = config.pluginmanager.get_plugin("terminalreporter")
        self._capture = config.pluginmanager.get_plugin("capturemanager")
        self._since = time.monotonic()
        self._text = ""

    def show(self, text: str) -> None:
        live = self._terminal is not None and bool(self._terminal.isatty)
        if live and text != self._text and time.monotonic() - self._since > _PATIENCE:
            self._write(text)

    def clear(self) -> None:
        if self._text:
            self._write(" " * len(self._text))
            self._text = ""

    def _write(self, text: str) -> None:
        self._text = text
        capture = self._capture
        with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
            internals.write_past_capture(self._config, text + "\b" * len(text))
