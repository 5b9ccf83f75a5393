"""A case: one input to the target, and what is known about the right answer."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, make_dataclass
from functools import partial
from operator import attrgetter
from typing import Any, cast

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.keys import keyed_digest
from digline.core.records.messages import Message, awaits_reply, is_users, text_of
from digline.core.records.response import Response

_USUAL_TURNS, _MOST_TURNS = 5, 100
#: The default of a case's lists. It is told by identity, since an array's `==` gives no bool.
_NONE = ()
_MESSAGE_BODIES = ("content", "tool_calls", "function_call")


@dataclass(frozen=True)
class Calibration:
    """A fixed `output` whose mean score under the named `check` must stay from `low` to `high`."""

    output: Any
    check: str
    low: float
    high: float
    input: str | None = None

    def __post_init__(self) -> None:
        values.name(self.check, "a calibration's check")
        for bound in ("low", "high"):
            checked = values.ratio(getattr(self, bound), f"a calibration's {bound}")
            object.__setattr__(self, bound, checked)
        if self.output is None:
            raise UsageError("a calibration needs an output to judge")
        if self.input is not None:
            values.text(self.input, "a calibration's input")
        if self.low > self.high or (self.low, self.high) == (0, 1):
            raise UsageError("a calibration's band must have low <= high, and be narrower than 0-1")


@dataclass(frozen=True)
class Turn:
    """What the user says in one turn of a conversation, and the `checks` of the reply to it."""

    text: str
    checks: Sequence[Any] = ()

    def __post_init__(self) -> None:
        values.text(self.text, "a turn's text")
        if not isinstance(self.checks, list | tuple):
            raise UsageError("a turn's checks must be a list")
        object.__setattr__(self, "checks", tuple(self.checks))


@dataclass(frozen=True, slots=True)
class Case:
    """One input to the target.

    :param id: Pairs the case with the baseline's. Defaults to a short digest of `vars`.
    :param vars: What the target needs.
    :param expected: The right answer, for the checks that compare with one.
    :param context: Passages that the answer should rest on.
    :param group: Splits aggregates, and filters the viewer.
    :param label: "positive" or "negative", for precision and recall.
    :param suspended: The reason why the case is not run for now.
    :param checks: Added to the suite's, for this case alone.
    :param canary: The case watches the model, and fails when a score moves either way.
    :param calibration: The case watches a judge, and the target is not called.
    :param history: Earlier messages, tool calls and results included. They are sent as they are,
        and are not judged.
    :param turns: What the user says, as texts or `Turn`s. The target is called once for each.
    :param goal: In place of `turns`, what a simulated user wants.
    :param user: Plays that user: "provider/model", a provider or a function. Defaults to the
        suite's.
    :param max_turns: When that user has said this much, the conversation ends. Defaults to 5.

    `messages` has the history and, in a conversation, what was said since, each with a `role` and
    a `content`. A conversation's `conversation_id` is new for each sample. A check that needs the
    approved answer finds it in `reference`.
    """

    id: str = ""
    _: KW_ONLY
    vars: Mapping[str, Any] = field(default_factory=dict)
    expected: Any = None
    context: Sequence[str] = _NONE
    metadata: Mapping[str, Any] = field(default_factory=dict)
    group: str | None = None
    label: str | None = None
    suspended: str | None = None
    checks: Sequence[Any] = _NONE
    canary: bool = False
    calibration: Calibration | None = None
    history: Sequence[Message] = _NONE
    turns: Sequence[str | Turn] = _NONE
    goal: str | None = None
    user: Any = None
    max_turns: int | None = None
    messages: Sequence[Message] = field(default=(), init=False, repr=False, compare=False)
    conversation_id: str | None = field(default=None, init=False, repr=False, compare=False)
    reference: Response | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        put = partial(object.__setattr__, self)
        for key in ("vars", "metadata"):
            if not isinstance(getattr(self, key), (dict, Mapping)):
                raise UsageError(f"a case's {key} must map names to values")
        if self.turns is not _NONE or (self.goal, self.user, self.max_turns) != (None, None, None):
            self._validate_conversation()
        if self.history is not _NONE:
            put("history", _history(self.history))
            put("messages", list(self.history) or ())
        if self.id is None or self.id == "":
            put("id", keyed_digest(values.digest(self._input()))[:10])
        id: object = self.id
        put("id", values.name(str(id) if type(id) is int else id, "a case's id"))
        if self.context is not _NONE:
            put("context", _context(self.context))
        if self.checks is not _NONE:
            if not isinstance(self.checks, list | tuple):
                raise UsageError("a case's checks must be a list")
            put("checks", tuple(self.checks))
        values.flag(self.canary, "a case's canary")
        if self.group is not None:
            values.name(self.group, "a case's group")
        if self.label is not None:
            values.choice(self.label, "a case's label", "positive", "negative")
        if self.suspended is not None:
            values.text(self.suspended, "a case's suspended, which is the reason,")
        if self.calibration is not None:
            put("calibration", _calibration(self.calibration))
            if self.canary:
                raise UsageError("a case cannot be both a canary and a calibration")

    def _validate_conversation(self) -> None:
        put = partial(object.__setattr__, self)
        if not isinstance(self.turns, list | tuple):
            raise UsageError("a case's turns must be a list")
        put("turns", tuple(each if isinstance(each, Turn) else Turn(each) for each in self.turns))
        if (self.goal, self.user, self.max_turns) != (None, None, None):
            if self.goal is None:
                raise UsageError("a simulated conversation needs both a goal and a user")
            if self.turns:
                raise UsageError("a case has either turns or a goal, not both")
            values.text(self.goal, "a case's goal")
            most = _USUAL_TURNS if self.max_turns is None else self.max_turns
            put("max_turns", values.count(most, "a case's max_turns", most=_MOST_TURNS))
        if len(self.turns) > _MOST_TURNS:
            raise UsageError(f"a case has at most {_MOST_TURNS} turns")
        if self.most_turns and self.calibration is not None:
            raise UsageError("a calibration calls no target, so it cannot have turns or a goal")

    def _input(self) -> object:
        plain = values.plain(dict(self.vars), "a case's vars")
        asked = [plain, self.script, self.goal] if self.most_turns else plain
        return [asked, self.history] if self.history else asked

    @property
    def script(self) -> tuple[str, ...]:
        """The text of each of the `turns`."""
        return tuple(each.text if isinstance(each, Turn) else each for each in self.turns)

    @property
    def most_turns(self) -> int:
        """0 for a case that is no conversation."""
        return len(self.turns) or self.max_turns or 0

    @property
    def message(self) -> str | None:
        """What the user has just said, for an application that keeps the history itself."""
        said = self.messages[0 if awaits_reply(self.history) else len(self.history) :]
        return next((text_of(each["content"]) for each in reversed(said) if is_users(each)), None)


_COPIED = (dict, list)
_values_of = attrgetter(*Case.__slots__)
#: A case's fields, not frozen. Filling a frozen one takes several times as long.
_Thawed = make_dataclass("_Thawed", Case.__slots__, slots=True, repr=False, eq=False)


def in_conversation(
    case: Case, messages: Sequence[Message], conversation_id: str | None = None
) -> Case:
    """A copy of `case` at the point where `messages` have been said, after its history."""
    twin = own_copy(case)
    object.__setattr__(twin, "messages", [*_copied(list(case.history)), *map(dict, messages)])
    object.__setattr__(twin, "conversation_id", conversation_id or case.conversation_id)
    return twin


def with_reference(case: Case, reference: Response) -> Case:
    """A copy of `case` for the checks that judge an answer beside its reference."""
    twin = own_copy(case)
    object.__setattr__(twin, "reference", reference)
    return twin


def own_copy(case: Case) -> Case:
    """For one call, which may append to a list of messages without changing the next call's."""
    twin: Any = _Thawed(*_values_of(case))
    for name in ("vars", "expected", "metadata", "user", "messages"):
        if isinstance(value := getattr(case, name), _COPIED):
            setattr(twin, name, _copied(value))
    if case.history:
        twin.history = tuple(_copied(list(case.history)))
    twin.__class__ = Case
    return cast(Case, twin)


def _copied(value: Any) -> Any:
    """Only dicts and lists are copied: any other object may be one that cannot be."""
    twin = value.copy() if type(value) in _COPIED else copy.copy(value)
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, _COPIED):
            twin[key] = _copied(item)
    return twin


def _context(value: object) -> tuple[str, ...]:
    passages = (value,) if isinstance(value, str) else value
    if not isinstance(passages, list | tuple) or not all(isinstance(p, str) for p in passages):
        raise UsageError("a case's context must be text, or a list of texts")
    return tuple(passages)


def _history(value: object) -> tuple[Message, ...]:
    plain = partial(values.plain, what="a case's history")
    plain(value)
    messages = json.loads(
        json.dumps(value, default=plain)
    )  # unlike `plain`, it keeps keys in order
    if not isinstance(messages, list) or not all(map(_is_message, messages)):
        raise UsageError("a case's history must be a list of messages with a role and a content")
    # A message that only calls tools may leave its content out, which means null.
    return tuple(
        {**each, "content": each.get("content")} if "role" in each else each for each in messages
    )


def _is_message(value: object) -> bool:
    """In OpenAI's Responses API, a tool's call and its result have a type in place of a role."""
    if not isinstance(value, dict):
        return False
    if "role" not in value:
        return isinstance(value.get("type"), str)
    return isinstance(value["role"], str) and not value.keys().isdisjoint(_MESSAGE_BODIES)


def _calibration(value: object) -> Calibration:
    if isinstance(value, Calibration):
        return value
    needed = {"output", "check", "low", "high"}
    if not isinstance(value, Mapping) or not needed <= set(value) <= needed | {"input"}:
        raise UsageError("a calibration holds output, check, low, high and, optionally, input")
    return Calibration(**value)
