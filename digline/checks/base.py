"""What every check shares: its settings, its identity, and the validation of what it returns."""

from __future__ import annotations

import dataclasses
import inspect
import math
import numbers
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

from digline.checks.identity.digest import CheckParts, identity, parts_of
from digline.core.basics import values
from digline.core.basics.refusal import SettingPhrase, UsageError, describe
from digline.core.records.case import Case, in_conversation, with_reference
from digline.core.records.conversation import with_last_reply
from digline.core.records.documents import CheckRule, Grade
from digline.core.records.response import Response, Score, Settings, Usage, as_response, convert_to
from digline.core.records.verdicts import status_of
from digline.llm.providers.sdk_objects import unpack_sdk_reply
from digline.transport.routines import wait_for

KINDS = ("text", "structured", "conversation")
_LONGEST_REASON = 10_000
_CALLED_FIELDS = ("function", "judge", "embedder")

Scored = bool | float | Score


@dataclass(frozen=True, kw_only=True)
class Check:
    """Gives one answer a score from 0 to 1.

    A subclass is a frozen dataclass whose fields are its parameters. It sets `type`, implements
    `score`, sync or async, and may implement `validate`.

    :param name: Defaults to the check's type.
    :param threshold: The lowest score that passes.
    :param tolerance: How far the score may fall below the baseline's.
    :param strict: Any failing sample fails, whatever the baseline says.
    :param accepts: Narrows the kinds of output: text, structured, conversation.
    """

    #: The check's name in a TOML file.
    type: ClassVar[str] = ""
    #: The kinds of output that it can judge.
    kinds: ClassVar[Sequence[str]] = KINDS
    #: Of a conversation it judges all, and not only the last reply.
    sees_all_turns: ClassVar[bool] = False
    #: The unit of the `measured` in its scores.
    measured_in: ClassVar[Literal["usd", "ms"] | None] = None
    #: The fields that are the gate's business, and so no part of the check's definition.
    rule_fields: ClassVar[Sequence[str]] = ("name", "threshold", "tolerance", "strict")

    name: str | None = None
    threshold: float = 1.0
    tolerance: float = 0.0
    strict: bool = False
    accepts: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.name is not None:
            values.name(self.name, SettingPhrase("a check's name", "name"))
        self.validate()
        for key in ("threshold", "tolerance"):
            if key in self.rule_fields:
                object.__setattr__(self, key, values.ratio(getattr(self, key), self.about(key)))
        if self.threshold == 0:
            raise UsageError(
                f"{self.about('threshold')} is 0, so the check cannot fail", key="threshold"
            )
        values.flag(self.strict, self.about("strict"))
        if self.needs_reference and (self.strict or self.threshold != 1):
            key = "strict" if self.strict else "threshold"
            sentence = f"{self.label} takes no {key}, as a lucky reference beats most samples"
            raise UsageError(sentence, key=key)
        if self.accepts is not None:
            accepts = [self.accepts] if isinstance(self.accepts, str) else self.accepts
            if not isinstance(accepts, list | tuple | set | frozenset) or not accepts:
                raise UsageError(
                    f"{self.about('accepts')} must list at least one kind of output", key="accepts"
                )
            what = self.about("accepts")
            kinds = {values.choice(kind, what, *self.output_kinds) for kind in accepts}
            object.__setattr__(self, "accepts", tuple(sorted(kinds)))

    def validate(self) -> None:
        """Refuse parameters that are wrong, or with which the check cannot fail."""

    def preflight(self) -> None:
        """Called once before a suite's first call. Refuse when no answer could be judged."""

    def lacks(self, case: Case) -> str | None:
        """What the check needs and the case has not, as in "expected text"."""
        return None

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        """Judge one answer. Raising makes the verdict an error."""
        raise UsageError(f"{self.label} does not implement score()")

    @property
    def needs_context(self) -> bool:
        """Whether it needs passages, which either the case or the answer must have."""
        return False

    @property
    def needs_reference(self) -> bool:
        """Whether it judges an answer beside `case.reference`. Such a check has no threshold."""
        return False

    @property
    def output_kinds(self) -> Sequence[str]:
        return self.kinds

    @property
    def allowed_drop(self) -> float:
        """How far the score may fall below the baseline's."""
        return self.tolerance if "tolerance" in self.rule_fields else 0.0

    @property
    def default_name(self) -> str:
        return self.type or type(self).__name__

    @property
    def label(self) -> str:
        return self.name or self.default_name

    def about(self, parameter: str) -> str:
        """How a refusal names one of the check's parameters."""
        return SettingPhrase(f"the {parameter} of {self.label}", parameter)

    @property
    def judge_calls(self) -> int:
        """How many calls to a model judging one answer takes."""
        return 0

    @property
    def judge_settings(self) -> Settings | None:
        """The settings of that model, for the record."""
        return None

    @property
    def priced(self) -> bool:
        """False when judging costs money at a price that is known to be unknown."""
        return True

    def definition(self) -> object:
        """The type, and each parameter that is not at its default. A function is just its name."""
        parameters = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.name not in self.rule_fields
            and field.compare
            and getattr(self, field.name) != field.default
        }
        return [self.type or type(self).__name__, identity(parameters)]

    def rule(self) -> CheckRule:
        first, strict = values.digest(self.definition()), self.built_from.digest
        return CheckRule(
            self.label,
            strict or first,
            0.0 if self.needs_reference else self.threshold,
            self.allowed_drop,
            self.strict,
            self.measured_in,
            self.judge_settings,
            former=first if strict else None,
            needs_reference=self.needs_reference,
            judge_calls=self.judge_calls if self.needs_reference else 0,
        )

    @cached_property
    def built_from(self) -> CheckParts:
        """Taken once, before the check has run, so that nothing that it counts is among them."""
        parameters = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.init
            and field.name not in self.rule_fields
            and (field.compare or field.name in _CALLED_FIELDS)
            and getattr(self, field.name) != field.default
        }
        return parts_of(self.type or type(self).__name__, self.name, parameters)

    def reads_transcript(self, response: Response, case: Case) -> bool:
        """Whether a conversation is judged as a list of messages, or else by its last reply."""
        if self.accepts is not None:
            return "conversation" in self.accepts or not response.turns
        if "text" not in self.output_kinds or self.sees_all_turns:
            return True
        # A list that the target itself returned goes to every check that can take one.
        return "conversation" in self.output_kinds and not response.turns

    def attempt(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        """`score`, if the check accepts this kind of output and the case has what it needs."""
        kind = response.kind
        if kind == "conversation":
            if response.turns:
                case = in_conversation(case, response.output)
            if not self.reads_transcript(response, case):
                response = with_last_reply(response)
                if case.reference and case.reference.kind == "conversation":
                    case = with_reference(case, with_last_reply(case.reference))
                kind = response.kind
        accepted = self.accepts or self.output_kinds
        if kind not in accepted:
            wanted = " or ".join(accepted)
            raise UsageError(f"it judges {wanted} output, and this answer is {kind}")
        if lacking := self.lacks(case):
            raise UsageError(f"the case has no {lacking}")
        return self.score(response, case)

    def __call__(self, output: object, case: Case | None = None, **fields: Any) -> Grade:
        """Judge an answer outside a suite. `fields`, such as `expected`, make up the case."""
        case = case or Case("alone", **fields)
        try:
            scored = self.attempt(as_response(unpack_sdk_reply(output)), case)
            if inspect.isawaitable(scored):
                scored = wait_for(scored)
            return grade(self.label, self.threshold, scored)
        except Exception as exc:
            return failed_grade(self.label, exc)


def grade(name: str, threshold: float, scored: object) -> Grade:
    """Validate what a check returned. Anything but a score from 0 to 1 is refused."""
    if type(scored) is bool:
        return Grade(name, "pass", 1.0) if scored else Grade(name, "fail", 0.0)
    if not isinstance(scored, Score):
        value = _score(scored)
        return Grade(name, status_of(value, threshold), value)
    value, measured, cost = _score(scored.value), scored.measured, scored.cost_usd
    return Grade(
        name,
        status_of(value, threshold),
        value,
        None if scored.reason is None else str(scored.reason)[:_LONGEST_REASON],
        None if measured is None else values.number(measured, "a score's measured"),
        convert_to(scored.metadata or None, dict[str, Any], "a score's metadata"),
        None if cost is None else values.number(cost, "a score's cost_usd"),
        convert_to(scored.usage, Usage, "a score's usage"),
        declined=bool(scored.declined),
    )


def failed_grade(name: str, exc: BaseException) -> Grade:
    return Grade(name, "error", failure=describe(exc, f"check {name} gave no score"))


def _score(value: object) -> float:
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()  # type: ignore[attr-defined]
    if not isinstance(value, float | int | numbers.Real):
        got = "None" if value is None else f"a {type(value).__name__}"
        raise UsageError(f"it returned {got}, not a bool, a float or a digline.Score")
    if math.isnan(value):
        raise UsageError("it returned NaN")
    rounded = round(float(value), 6) + 0.0
    if not 0 <= rounded <= 1:
        raise UsageError("it returned a score outside 0 to 1", private=repr(value))
    return rounded
