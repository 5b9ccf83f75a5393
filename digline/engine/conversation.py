"""Holds one conversation, turn by turn, and makes one answer of it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from digline.core.basics.money import sum_known
from digline.core.basics.refusal import Failure, RefusedError, describe
from digline.core.records.case import Case, in_conversation
from digline.core.records.conversation import join_turns, make_message, reply_in
from digline.core.records.documents import UserCalls
from digline.core.records.messages import Message
from digline.core.records.model_calls import Bill, ModelCall
from digline.core.records.response import Response, Usage, as_response
from digline.engine.execution.steps import NoAnswer, Raised, TargetResult, bill_on
from digline.engine.redraws import was_lost
from digline.engine.watcher import StepResult
from digline.llm.matching.drawn_ids import draw_id
from digline.llm.replay.observed_usage import without_partial_totals
from digline.suites.simulated_user import SimulatedUser, UserMessage, message_in
from digline.suites.suite import PlannedCase

_USER = "the simulated user"


class TurnServices(NamedTuple):
    """What the sampler lends to a conversation.

    :param ask: Calls the target once, and pays for it.
    :param step: Has any other function called, under a time-out, and watched.
    :param pay: Counts a bill against the caps.
    :param failure: Describes what somebody raised.
    :param stopped: Says why no more calls may be made, if so.
    """

    ask: Callable[[Case], Generator[Any, Any, TargetResult]]
    step: Callable[[Callable[[], Any]], Generator[Any, Any, StepResult]]
    pay: Callable[[Bill, Sequence[ModelCall]], None]
    failure: Callable[[BaseException, str], Failure]
    stopped: Callable[[], Failure | None]


class Conversation:
    """One sample of a case that has turns or a simulated user."""

    def __init__(self, planned: PlannedCase, caller: TurnServices) -> None:
        self._case, self._user = planned.case, planned.user
        self._caller = caller
        self._id = draw_id()
        self._messages: list[Message] = []
        self._replies: list[Response] = []
        self._asked: list[TargetResult] = []
        self._lost = False
        self._user_bills: list[tuple[Bill, tuple[ModelCall, ...]]] = []

    def hold(self) -> Generator[Any, Any, TargetResult]:
        for number in range(1, self._case.most_turns + 1):
            said = yield from self._next_message(number)
            if isinstance(said, Failure):
                return self._broken_off(said, number)
            if not said.text:
                break
            if self._user and (why := self._caller.stopped()):
                return self._broken_off(_stop(why), number)
            self._messages.append(make_message("user", said.text))
            asked = yield from self._caller.ask(
                in_conversation(self._case, self._messages, self._id)
            )
            self._asked.append(asked)
            self._lost = asked.lost
            if asked.answer is None:
                why = self._caller.stopped()
                return self._broken_off(_stop(why), number) if why and self._replies else asked
            if isinstance(asked.answer, NoAnswer):
                return self._broken_off(asked.answer.failure, number)
            self._replies.append(reply := reply_in(asked.answer))
            self._messages.append(make_message("assistant", reply.output))
            if said.is_last:
                break
        answer = join_turns(self._messages, self._replies)
        return self._result(without_partial_totals(answer, [each.calls for each in self._asked]))

    def _next_message(self, number: int) -> Generator[Any, Any, UserMessage | Failure]:
        if number > 1 and (why := self._caller.stopped()):
            return _stop(why)
        if self._user is None:
            return UserMessage(self._case.script[number - 1], is_last=False)
        said = yield from self._ask_user(self._user)
        if number == 1 and isinstance(said, UserMessage) and not said.text:
            return Failure(f"{_USER} failed: it had nothing to say")
        return said

    def _ask_user(self, user: SimulatedUser) -> Generator[Any, Any, UserMessage | Failure]:
        seen = yield from self._caller.step(partial(user.speak, self._messages))
        self._lost = was_lost(seen)
        bill = Bill()
        try:
            if isinstance(seen.value, Raised):
                bill = bill_on(seen.value.exception)
                return self._caller.failure(seen.value.exception, _USER)
            if isinstance(seen.value, Response):
                reply = as_response(seen.value)
                bill = Bill(reply.cost_usd, reply.usage)
            return message_in(seen.value)
        except RefusedError as exc:
            return describe(exc, f"{_USER} failed")
        finally:
            self._user_bills.append((bill, seen.calls))
            self._caller.pay(bill, seen.calls)

    def _broken_off(self, failure: Failure, number: int) -> TargetResult:
        """No answer, with what the turns so far have cost."""
        answers = [each.answer for each in self._asked if each.answer is not None]
        bill = _sum([Bill(each.cost_usd, each.usage) for each in answers])
        failure = replace(failure, sentence=f"{failure.sentence} in turn {number}")
        so_far = join_turns(self._messages, self._replies) if self._messages else None
        return self._result(NoAnswer(failure, bill.cost_usd, bill.usage, so_far))

    def _result(self, answer: Response | NoAnswer) -> TargetResult:
        user = None
        if self._user_bills:
            bill = _sum([bill for bill, _ in self._user_bills])
            calls = tuple(call for _, calls in self._user_bills for call in calls)
            user = UserCalls(len(self._user_bills), *bill, model_calls=calls)
        calls = tuple(call for each in self._asked for call in each.calls)
        return TargetResult(answer, calls, turns=len(self._asked), user=user, lost=self._lost)


def _stop(why: Failure) -> Failure:
    return Failure("calls were stopped", unexpected=why.unexpected)


def _sum(bills: Sequence[Bill]) -> Bill:
    """Of the calls that were billed. One unknown price makes the sum unknown."""
    billed = [bill for bill in bills if bill != Bill()]
    usages = [bill.usage for bill in billed if bill.usage]
    return Bill(
        sum_known([bill.cost_usd for bill in billed]), sum(usages, Usage()) if usages else None
    )
