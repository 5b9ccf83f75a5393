"""Runs work that is written once, whether the functions that it calls are sync or async."""

from __future__ import annotations

import contextvars
import inspect
from collections.abc import Awaitable, Generator
from typing import Any, TypeVar

Result = TypeVar("Result")

#: Yields what a call returned, and is sent its value: awaited, if it had to be.
Routine = Generator[Any, Any, Result]


def run_routine(routine: Routine[Result]) -> Result | Awaitable[Result]:
    """The result, or an awaitable of it from the first async call on."""
    value = None
    try:
        while not inspect.isawaitable(value):
            value = routine.send(value)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    return _run_async(routine, value)


def wait_for(awaitable: Awaitable[Result]) -> Result:
    """The value of `awaitable`, for sync code that a running loop may have called."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def value() -> Result:
        return await awaitable

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a thread runs one loop at a time
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, value()).result()
    return asyncio.run(value())


async def _run_async(routine: Routine[Result], value: Any) -> Result:
    try:
        while True:
            try:
                value = await value if inspect.isawaitable(value) else value
            except Exception as exc:
                value = routine.throw(exc)
            else:
                value = routine.send(value)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
