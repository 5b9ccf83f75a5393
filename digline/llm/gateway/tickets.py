"""Decides which sample a call at the gateway belongs to, and whether samples may overlap."""

from __future__ import annotations

import secrets
import threading
from dataclasses import dataclass, field

from digline.llm.replay.step import Step


@dataclass(eq=False)
class Ticket:
    """One call of a target, as the gateway knows it. Its `id` travels in a URL or in baggage."""

    step: Step
    #: Random, so that no ticket of an earlier run or suite is taken for it.
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    #: No other ticket has been open at the same time.
    alone: bool = True
    #: It has been given a call that named no ticket.
    implied: bool = False
    #: Its calls that have not ended, and those of them to which no reply has begun.
    open_calls: int = 0
    unanswered_calls: int = 0


class Tickets:
    """The open tickets of one suite, and what its calls have shown of the application.

    A call that names no ticket belongs to the only one that is open. That holds as long as the
    application is idle between samples. Once it has been seen not to be, such calls have no owner.
    """

    def __init__(self) -> None:
        self._open: dict[str, Ticket] = {}
        self._changed = threading.Condition()
        self.has_begun = False
        #: Some call has named its ticket; some call during a sample has not.
        self.saw_named = self.saw_unnamed = False
        #: The application has gone on working for a sample that was over.
        self.works_late = False
        #: Some call has waited for a model, so that overlapping the samples would save time.
        self.went_live = False

    @property
    def may_overlap(self) -> bool:
        return self.saw_named and not self.saw_unnamed

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def open(self, step: Step) -> Ticket:
        ticket = Ticket(step)
        with self._changed:
            self._drop_abandoned()
            for other in self._open.values():
                other.alone = ticket.alone = False
            self._open[ticket.id] = ticket
            self.has_begun = True
        return ticket

    def of_step(self, step: Step | None) -> Ticket | None:
        with self._changed:
            return next((each for each in self._open.values() if each.step is step), None)

    def close(self, ticket: Ticket, *, timed_out: bool, patience: float) -> None:
        """The target has returned. The end of a stream that it has read may be a moment behind."""
        with self._changed:
            late = ticket.unanswered_calls > 0 or timed_out
            late = late or not self._changed.wait_for(lambda: not ticket.open_calls, patience)
            if late and not timed_out:
                ticket.step.doubt("gateway")
            self.works_late |= late
            self._open.pop(ticket.id, None)

    def begin_call(self, ticket_id: str | None) -> Ticket | None:
        """The ticket that a call belongs to, or None when that cannot be known."""
        with self._changed:
            self._drop_abandoned()
            ticket = self._implied() if ticket_id is None else self._open.get(ticket_id)
            if ticket:
                if ticket_id is not None:
                    self.saw_named = True
                ticket.open_calls += 1
                ticket.unanswered_calls += 1
            return ticket

    def answer_call(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.unanswered_calls -= 1

    def end_call(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.open_calls -= 1
            self._changed.notify_all()

    def _implied(self) -> Ticket | None:
        if not self._open:
            self.works_late = True
            return None
        self.saw_unnamed = True
        ticket = next(iter(self._open.values()))
        if self.works_late or not ticket.alone:
            return None
        ticket.implied = True
        return ticket

    def _drop_abandoned(self) -> None:
        """The engine gives up on a target that hangs, which then never closes its ticket."""
        for ticket in [each for each in self._open.values() if not each.step.is_running]:
            del self._open[ticket.id]
            self.works_late = True
