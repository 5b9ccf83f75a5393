"""Keeps what a case prints and logs in the pool for that case's item."""

from __future__ import annotations

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from digline.engine.pool import WORKING_ON
from digline.engine.work import Work


class _PoolRecordFilter(logging.Filter):
    """Takes a pool thread's records away from one of pytest's handlers."""

    def filter(self, record: logging.LogRecord) -> bool:
        return WORKING_ON.get() is None


class _PoolRecordHandler(logging.Handler):
    """pytest's handlers come and go with each item's phases, and this one stays."""

    def emit(self, record: logging.LogRecord) -> None:
        if work := WORKING_ON.get():
            work.output.append(record)


def _handlers(config: pytest.Config) -> list[logging.Handler]:
    plugin = config.pluginmanager.get_plugin("logging-plugin")
    return [plugin.caplog_handler, plugin.report_handler] if plugin else []


def _diverted(name: str, write: Callable[[str], int]) -> Callable[[str], int]:
    def divert(text: str) -> int:
        work = WORKING_ON.get()
        if work is None:
            return write(text)
        work.output.append((name, text))
        return len(text)

    return divert


@contextlib.contextmanager
def routed(config: pytest.Config) -> Iterator[None]:
    """While this is open, the pool's output goes to each case's `Work`."""
    with contextlib.ExitStack() as undo:
        # Between an item's phases, pytest puts the streams that it found back in place.
        capture: Any = getattr(
            config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None
        )
        for name in ("stdout", "stderr") if config.getoption("capture", "no") != "no" else ():
            side = getattr(capture, name.removeprefix("std"), None)
            found = getattr(getattr(side, "syscapture", side), "_old", None)
            for stream in {getattr(sys, name), getattr(sys, f"__{name}__"), found}:
                if stream and hasattr(stream, "__dict__") and "write" not in vars(stream):
                    stream.write = _diverted(name, stream.write)
                    undo.callback(vars(stream).pop, "write", None)
        if handlers := _handlers(config):
            keeper, diversion = _PoolRecordHandler(), _PoolRecordFilter()
            logging.root.addHandler(keeper)
            undo.callback(logging.root.removeHandler, keeper)
            for handler in handlers:
                handler.addFilter(diversion)
                undo.callback(handler.removeFilter, diversion)
        yield


def replay(config: pytest.Config, work: Work) -> None:
    """Print and log it all again, now that the case's item is the one being captured."""
    output, work.output = work.output, []
    for entry in output:
        if isinstance(entry, logging.LogRecord):
            for handler in _handlers(config):
                if entry.levelno >= handler.level:
                    handler.handle(entry)
        else:
            getattr(sys, entry[0]).write(entry[1])
