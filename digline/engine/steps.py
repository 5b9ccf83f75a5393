"""How the engine hands calls to whatever makes them: as the steps of a generator."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple

from digline.core.documents import Sample


class Raised(NamedTuple):
    """Sent in place of a step's value."""

    exception: BaseException


class Overdue(BaseException):
    """A call ran out of time. It is no Exception, so that a target's retry loop lets it out."""


#: Yields functions to call, each under its own time-out. Returns None when no sample was drawn.
Steps = Generator[Callable[[], Any], Any, Sample | None]


async def settled(awaitable: Awaitable[Any]) -> Any:
    """The value, or `Raised`: a SystemExit that escaped a task would stop the whole loop."""
    try:
        return await awaitable
    except (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as exc:
        return Raised(exc)
