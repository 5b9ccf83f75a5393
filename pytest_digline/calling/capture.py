"""Keeps what a case prints and logs in the pool for that case's item."""

from __future__ import annotations

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator

import pytest

from digline.engine.case_state import WORKING_ON, CaseState
from pytest_digline import internals


class _PoolRecordFilter(logging.Filter):
    """Takes a pool thread's records away from one of pytest's handlers."""

    def filter(self, record: logging.LogRecord) -> bool:
        return WORKING_ON.get() is None


class _PoolRecordHandler(logging.Handler):
    """Keeps a pool thread's records for its case. pytest's handlers come and go."""

    def emit(self, record: logging.LogRecord) -> None:
        if work := WORKING_ON.get():
            work.output.append(record)


def _diverted(name: str, write: Callable[[str], int]) -> Callable[[str], int]:
    def divert(text: str) -> int:
        work = WORKING_ON.get()
        if work is None:
            return write(text)
        work.output.append((name, text))
        return len(text)

    return divert


@contextlib.contextmanager
def route_output(config: pytest.Config) -> Iterator[None]:
    """While this is open, the pool's output goes to each case's `CaseState`."""
    with contextlib.ExitStack() as undo:
        for name in ("stdout", "stderr") if config.getoption("capture", "no") != "no" else ():
            found = internals.stream_between_phases(config, name)
            for stream in {getattr(sys, name), getattr(sys, f"__{name}__"), found}:
                if stream and hasattr(stream, "__dict__") and "write" not in vars(stream):
                    stream.write = _diverted(name, stream.write)
                    undo.callback(vars(stream).pop, "write", None)
        if handlers := internals.log_handlers(config):
            keeper, diversion = _PoolRecordHandler(), _PoolRecordFilter()
            logging.root.addHandler(keeper)
            undo.callback(logging.root.removeHandler, keeper)
            for handler in handlers:
                handler.addFilter(diversion)
                undo.callback(handler.removeFilter, diversion)
        yield


def replay(config: pytest.Config, work: CaseState) -> None:
    """Print and log it all again, now that the case's item is the one being captured."""
    output, work.output = work.output, []
    for entry in output:
        if isinstance(entry, logging.LogRecord):
            for handler in internals.log_handlers(config):
                if entry.levelno >= handler.level:
                    handler.handle(entry)
        else:
            getattr(sys, entry[0]).write(entry[1])
