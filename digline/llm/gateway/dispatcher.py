"""Gives each call of a suite's target a ticket, and the addresses that go with it."""

from __future__ import annotations

import contextlib
import inspect
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from digline.core.records.case import Case
from digline.core.records.response import Response
from digline.llm.gateway.baggage import add_ticket
from digline.llm.gateway.tickets import Ticket, Tickets
from digline.llm.replay.step import current_step
from digline.transport.deadline import seconds_left

if TYPE_CHECKING:
    from digline.llm.gateway.server import Gateway

#: Seconds to wait for the end of a stream after the target has answered.
_PATIENCE = 2.0
#: Seconds to listen, once a suite, for an application that calls a model after it has answered.
_AFTERMATH = 0.1

#: That of the suite which is being called. A process calls one at a time.
_serving: Dispatcher | None = None


class Dispatcher:
    """One suite's use of the gateway.

    :param own_addresses: Each sample is sure to use addresses of its own, as a command does.
    """

    def __init__(self, gateway: Gateway, *, own_addresses: bool) -> None:
        self.gateway = gateway
        self.tickets = Tickets()
        self._own_addresses = own_addresses
        self._listened = False

    def may_overlap(self) -> bool:
        """Samples run one at a time until the application has shown that it names them."""
        return self._own_addresses or self.tickets.may_overlap

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        global _serving
        _serving, self.gateway.tickets = self, self.tickets
        try:
            yield
        finally:
            _serving = self.gateway.tickets = None

    def wrap(self, target: Callable[[Case], Any]) -> Callable[[Case], Any]:
        """`target`, with a ticket that is open during each of its calls."""

        def with_ticket(case: Case) -> Any:
            step = current_step()
            if step is None:
                return target(case)
            self.gateway.read_environment()  # a fixture may have named another server
            ticket, started = self.tickets.open(step), time.perf_counter()
            try:
                value = target(case)
            except BaseException as exc:
                self._close(ticket, exc)
                raise
            if inspect.isawaitable(value):
                return self._await(value, ticket, started)
            return self._finish(value, ticket, started)

        return with_ticket

    async def _await(self, awaitable: Awaitable[Any], ticket: Ticket, started: float) -> Any:
        import asyncio

        try:
            value = await awaitable
        except BaseException as exc:
            self._close(ticket, exc)
            raise
        return await asyncio.to_thread(self._finish, value, ticket, started)

    def _finish(self, value: Any, ticket: Ticket, started: float) -> Any:
        step, returned = ticket.step, time.perf_counter()
        overhead_ms = step.overhead_ms
        if isinstance(value, Response):
            value = self._without_gateway(value, (returned - started) * 1000, overhead_ms)
        self._close(ticket, None)
        step.overhead_ms = overhead_ms + (time.perf_counter() - returned) * 1000
        return value

    def _without_gateway(self, answer: Response, took_ms: float, overhead_ms: float) -> Response:
        """`answer` without the gateway's address, and the time spent on its recorded replies."""
        if isinstance(answer.latency_ms, int | float) and answer.latency_ms <= took_ms:
            answer = replace(answer, latency_ms=round(max(0.0, answer.latency_ms - overhead_ms), 3))
        config = answer.config
        if isinstance(config, dict) and self.gateway.is_at(str(config.get("base_url", ""))):
            answer = replace(answer, config={k: v for k, v in config.items() if k != "base_url"})
        return answer

    def _close(self, ticket: Ticket, raised: BaseException | None) -> None:
        self.tickets.close(ticket, timed_out=_is_timeout(raised), patience=_at_most(_PATIENCE))
        if ticket.implied and not (self._listened or self.tickets.works_late):
            self._listened = True
            time.sleep(_at_most(_AFTERMATH))


def _at_most(seconds: float) -> float:
    """A wait of digline's own must not make the target time out."""
    return max(0.0, min(seconds, seconds_left(2 * seconds) / 2))


def _is_timeout(exc: BaseException | None) -> bool:
    """Whether the target gave up waiting, in any client's words, or was made to."""
    seen = set()
    while exc is not None and id(exc) not in seen:
        seen.add(id(exc))
        if "Timeout" in type(exc).__name__ or type(exc).__name__ == "CancelledError":
            return True
        exc = exc.__cause__ or exc.__context__
    return False


def current_ticket() -> Ticket | None:
    """That of the target's call in which this code runs, in a suite with a gateway."""
    return _serving.tickets.of_step(current_step()) if _serving else None


def sample_variables() -> dict[str, str]:
    """The environment variables that send a process's model calls to the current sample."""
    serving, ticket = _serving, current_ticket()
    return serving.gateway.variables(ticket.id) if serving and ticket else {}


def sample_headers(headers: dict[str, str]) -> dict[str, str]:
    """`headers`, whose names are in lower case, with baggage that names the current sample."""
    if ticket := current_ticket():
        return {**headers, "baggage": add_ticket(headers.get("baggage", ""), ticket.id)}
    return headers


@contextlib.contextmanager
def starting_program() -> Iterator[dict[str, str]]:
    """The variables for a program that serves all samples. Its start-up belongs to none."""
    if _serving is None:
        yield {}
        return
    gateway = _serving.gateway
    gateway.read_environment()
    gateway.programs_starting += 1
    try:
        yield gateway.variables()
    finally:
        gateway.programs_starting -= 1
