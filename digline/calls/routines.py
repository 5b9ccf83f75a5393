"""Runs work that is written once, whether the functions that it calls are sync or async."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Generator
from typing import Any, TypeVar

Result = TypeVar("Result")

#: Yields what a call returned, and is sent its value: awaited, if it had to be.
Turns = Generator[Any, Any, Result]


def play(turns: Turns[Result]) -> Result | Awaitable[Result]:
    """The result, or an awaitable of it from the first async call on."""
    value = None
    try:
        while not inspect.isawaitable(value):
            value = turns.send(value)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    return _play_async(turns, value)


async def _play_async(turns: Turns[Result], value: Any) -> Result:
    try:
        while True:
            try:
                value = await value if inspect.isawaitable(value) else value
            except Exception as exc:
                value = turns.throw(exc)
            else:
                value = turns.send(value)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
