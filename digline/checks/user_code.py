"""Finds the user's own functions and classes in a check."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Iterator
from typing import Any

from digline.core.basics.frames import OURS

_DEEPEST = 6


def code_of(check: object, depth: int = _DEEPEST) -> Iterator[Any]:
    """The functions and classes that a check, or a judge inside it, was given or is made of."""
    if depth == 0:
        return
    if isinstance(check, functools.partial):
        yield from code_of(check.func, depth - 1)
    elif inspect.isroutine(check):
        yield inspect.unwrap(check)
    elif type(check).__module__.partition(".")[0] not in OURS:
        if callable(check):
            yield type(check)
    elif dataclasses.is_dataclass(check):
        for field in dataclasses.fields(check):
            yield from code_of(getattr(check, field.name, None), depth - 1)


def names_of(code: Any) -> set[str]:
    """The top-level name that holds a function or a class, and the names that a function uses."""
    outermost = getattr(code, "__qualname__", "").partition(".")[0]
    return {outermost, *getattr(getattr(code, "__code__", None), "co_names", ())} - {""}


def file_of(code: Any) -> str | None:
    try:
        return inspect.getfile(code)
    except (TypeError, OSError):  # it is built in
        return None
