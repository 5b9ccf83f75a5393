"""Awaits what an async call returned. A suite that has none never loads asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import Any

from digline.engine.execution.steps import CallTimeout, Raised


async def settled(awaitable: Awaitable[Any]) -> Any:
    """The value, or `Raised`: a SystemExit that escaped a task would stop the whole loop."""
    try:
        return await awaitable
    except (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as exc:
        return Raised(exc)


def run_awaitable(awaitable: Awaitable[Any], loop: asyncio.AbstractEventLoop) -> Any:
    """The value, or `Raised`, from running `loop` on this thread."""
    task = loop.create_task(settled(awaitable))
    try:
        return loop.run_until_complete(task)
    except CallTimeout:  # it was raised in the idle loop, whose frames say nothing about the target
        return Raised(CallTimeout())
    finally:
        if task.cancel():
            loop.run_until_complete(asyncio.wait([task], timeout=0.5))
