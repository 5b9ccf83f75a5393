"""What digline's own targets and providers tell the code that watches model calls."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")

#: Set while a request goes to the application itself. Whatever its path, it is no model call.
TO_APPLICATION: ContextVar[bool] = ContextVar("digline_to_application", default=False)

#: Set while a request that has been looked at is sent, perhaps by a second client.
SENDING: ContextVar[bool] = ContextVar("digline_sending", default=False)

#: Set while a suite that replays is called, in which a provider may never need its key.
REPLAYING: ContextVar[bool] = ContextVar("digline_replaying", default=False)

#: Raised in place of sending a request that has no recorded reply, by a provider with no key.
IF_LIVE: ContextVar[BaseException | None] = ContextVar("digline_if_live", default=None)

#: The "host:port" of each gateway that this process serves. It sees their requests there.
GATEWAYS: set[str] = set()


def is_gateway(url: str) -> bool:
    return bool(GATEWAYS) and url.partition("://")[2].partition("/")[0] in GATEWAYS


@contextlib.contextmanager
def setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
