"""A check that judges one turn of a conversation."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import dataclass

from msgspec.structs import replace

from digline.checks.base import Check, Scored
from digline.checks.wrapping import Wrapping
from digline.core.records.case import Case, in_conversation, with_reference
from digline.core.records.conversation import until_turn
from digline.core.records.documents import CheckRule
from digline.core.records.response import Response


@dataclass(frozen=True)
class AtTurn(Wrapping):
    """`inner`, on the reply of the turn with this `number`, counted from 1."""

    type = "turn"

    number: int

    @property
    def default_name(self) -> str:
        return f"turn {self.number} {self.inner.label}"

    def rule(self) -> CheckRule:
        return replace(super().rule(), unit=self.inner.rule().unit)

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        reply, messages = until_turn(response, self.number)
        if case.reference:
            case = with_reference(case, until_turn(case.reference, self.number)[0])
        return self._inner.attempt(reply, in_conversation(case, messages))


def checks_of_turns(case: Case) -> list[Check]:
    return [
        AtTurn(check, number)
        for number, turn in enumerate(case.turns, 1)
        for check in getattr(turn, "checks", ())
    ]
