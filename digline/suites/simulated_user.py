"""A model or a function that plays the user in a conversation."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from typing import Any

from digline.checks.identity.built_from import BuiltFrom
from digline.checks.identity.digest import identity
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case, in_conversation
from digline.core.records.conversation import Message, make_message
from digline.core.records.response import Response
from digline.llm.providers.builtin import as_provider
from digline.llm.providers.provider import Provider

_TASK = """\
You play a person who is chatting with an assistant. You are not the assistant. Your goal:

{goal}

Write only your next message to the assistant, in a sentence or two. Give details when you are \
asked for them. When your goal is met, or clearly cannot be, write only [DONE]."""
#: A model must be spoken to first. The application never sees this.
_GREETING = "Hello! How can I help you?"
_SWAPPED = {"user": "assistant", "assistant": "user"}
_ARGUMENTS = ("goal", "messages", "case")


class SimulatedUser:
    """The `user` of one case: "provider/model", a `Provider`, or a function, sync or async."""

    def __init__(self, case: Case) -> None:
        self._case = case
        what = f"the user of case {case.id}"
        given = as_provider(case.user, what) if isinstance(case.user, str) else case.user
        if not callable(given) or isinstance(given, type):
            raise UsageError(f'{what} must be "provider/model", a provider or a function')
        self._player: Any = given
        self.provider = given if isinstance(given, Provider) else None
        self._arguments = () if self.provider else _arguments_of(given, what)
        player = identity(given) if self.provider else BuiltFrom().describe(given)
        #: Another user holds another conversation, so this is a part of the case's digest.
        self.digest = values.digest([player, case.max_turns])

    def speak(self, messages: Sequence[Message]) -> Any:
        """Ask for the next message. `message_in` reads what this returns."""
        if self.provider:
            # To the model that plays the user, the application is the one who asks.
            swapped = [
                make_message(_SWAPPED[each["role"]], each["content"] or "...") for each in messages
            ]
            task = _TASK.format(goal=self._case.goal)
            return self.provider([make_message("user", _GREETING), *swapped], task)
        case = in_conversation(self._case, messages)
        given = {"goal": case.goal, "messages": case.messages, "case": case}
        return self._player(*(given[name] for name in self._arguments))


def message_in(returned: object) -> str | None:
    """What the user says next, and None when they are done."""
    if isinstance(returned, Response):
        if returned.refused:
            raise UsageError("its model declined to play the user")
        returned = returned.output
    if not isinstance(returned, str | None):
        raise UsageError(f"it returned a {type(returned).__name__}, not text or None")
    text = (returned or "").strip()
    return None if not text or re.search(r"\[DONE\]|^\W*DONE\W*$", text) else text


def _arguments_of(function: Any, what: str) -> tuple[str, ...]:
    """By name, or else by place: the messages alone, or the goal and the messages."""
    names = [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    spare = [name for name in ("goal", "messages") if name not in names]
    unnamed = [name for name in names if name not in _ARGUMENTS]
    if len(unnamed) > len(spare):
        raise UsageError(f"{what} can take only goal, messages and case")
    by_place = dict(zip(reversed(unnamed), reversed(spare), strict=False))
    return tuple(by_place.get(name, name) for name in names)
