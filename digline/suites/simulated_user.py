"""A model or a function that plays the user in a conversation."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from digline.checks.identity.built_from import BuiltFrom
from digline.checks.identity.digest import identity
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case, in_conversation
from digline.core.records.conversation import make_message
from digline.core.records.messages import ASSISTANT_ROLES, Message, is_users, text_of
from digline.core.records.response import Response
from digline.llm.apis.inline_reasoning import split_reasoning

_TASK = """\
You play a person who is chatting with an assistant. You are not the assistant. Your goal:

{goal}

Write only your next message to the assistant, in a sentence or two. Give details when you are \
asked for them. When your goal is met, or clearly cannot be, write only [DONE]."""
#: A model must be spoken to first. The application never sees this.
_GREETING = "Hello! How can I help you?"
_SWAPPED = {"user": "assistant", "assistant": "user"}
_ARGUMENTS = ("goal", "messages", "case")
_DONE = re.compile(r"[*_`]*\[DONE\][*_`]*|^\W*DONE\W*$")


class UserMessage(NamedTuple):
    """What the user says next, which may be nothing, and whether they stop after it."""

    text: str
    is_last: bool


class SimulatedUser:
    """The `user` of one case: "provider/model", a `Provider`, or a function, sync or async."""

    def __init__(self, case: Case) -> None:
        from digline.llm.providers.builtin import as_provider
        from digline.llm.providers.provider import Provider

        self._case = case
        if case.user is None:
            raise UsageError(f"case {case.id} has a goal and no user: give it or the suite one")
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
                make_message(_SWAPPED[each["role"]], each["content"] or "...")
                for each in [*_spoken_part(self._case.history), *messages]
            ]
            task = _TASK.format(goal=self._case.goal)
            return self.provider([make_message("user", _GREETING), *swapped], task)
        case = in_conversation(self._case, messages)
        given = {"goal": case.goal, "messages": case.messages, "case": case}
        return self._player(*(given[name] for name in self._arguments))


def with_user(cases: Sequence[Case], user: object) -> Sequence[Case]:
    """The cases, with a suite's `user` for each goal that has none of its own."""
    if user is None:
        return cases
    if not any(getattr(case, "goal", None) for case in cases):
        raise UsageError("the suite has a user, and no case has a goal", key="user")
    return [
        dataclasses.replace(case, user=user)
        if isinstance(case, Case) and case.goal and case.user is None
        else case
        for case in cases
    ]


def _spoken_part(history: Sequence[Message]) -> list[Message]:
    """What a person saw of `history`: no system prompt, and no tool's call or result."""
    spoken = []
    for message in history:
        is_spoken = is_users(message) or message.get("role") in ASSISTANT_ROLES
        if is_spoken and (text := text_of(message["content"])):
            spoken.append(make_message("user" if is_users(message) else "assistant", text))
    return spoken


def message_in(returned: object) -> UserMessage:
    """The message in what a simulated user returned. Words beside `[DONE]` are its last."""
    if isinstance(returned, Response):
        if returned.refused:
            raise UsageError("its model declined to play the user")
        returned = returned.output
    if not isinstance(returned, str | None):
        raise UsageError(f"it returned a {type(returned).__name__}, not text or None")
    text, reasoning = split_reasoning((returned or "").strip())
    if reasoning and not text:
        raise UsageError("its reply has nothing but reasoning")
    parts = _DONE.split(text)
    if len(parts) == 1:
        return UserMessage(text, is_last=not text)
    words = (part.strip() for part in parts if re.search(r"\w", part))
    return UserMessage(next(words, ""), is_last=True)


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
