"""Text with slots for a case's values: a prompt, a rubric, or a string of an HTTP body."""

from __future__ import annotations

import re
from typing import Literal

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case

_SLOT = re.compile(
    r"(?P<escaped>\\\{(?:\\?\{)?[^{}\\\n]+(?:\\?\})?\\\})"
    r"|\{\{(?P<double>[^{}\n]+)\}\}"
    r"|\{(?P<single>[^{}\n]+)\}"
)
#: A var with a filter, an attribute, an index or a format, as other templates would take it.
_EXPRESSION = re.compile(r"(\w+)(?:\s*\||\.\w|\[|![rsa]|:[<>^.,])")
_FIELD = re.compile(
    r"case\.(?:(id|expected|context|history|messages?|conversation_id)|(vars|metadata)\.(.+))", re.S
)
CONVERSATION_FIELDS = ("messages", "message", "conversation_id")
_ABSENT = object()


class Template:
    """Fills `{name}` and `{{ name }}` in one pass, so that a value's braces are never a slot.

    :param key: The setting that holds the text, and `owner` what has that setting.
    :param strict: Which slots must name a var. Of the others, one that names a var of some cases
        is refused for the rest, and one that names no case's var is only text.
    """

    def __init__(
        self, text: str, key: str, owner: object, strict: Literal["all", "double", "none"] = "all"
    ) -> None:
        self._text, self._key, self._owner, self._strict = text, key, owner, strict
        self._filled: set[str] = set()
        self._lacking: dict[str, str] = {}

    def fill(self, case: Case) -> str:
        return _SLOT.sub(lambda slot: self._slot(slot, case), self._text)

    def _slot(self, slot: re.Match[str], case: Case) -> str:
        if slot["escaped"]:
            return slot[0].replace("\\", "")
        name = slot["single"] or slot["double"].strip()
        value = _value(name, case)
        if value is not _ABSENT:
            self._filled.add(name)
        elif (start := _EXPRESSION.match(name)) and start[1] in case.vars:
            raise self._refusal("has a slot that does more than name a var", name)
        elif self._must_fill(name, double=bool(slot["double"])):
            raise self._refusal(f"names a var that case {case.id} lacks", name)
        else:
            self._lacking.setdefault(name, case.id)
        if name in self._filled and name in self._lacking:
            raise self._refusal(f"names a var that case {self._lacking[name]} lacks", name)
        return slot[0] if value is _ABSENT else values.as_text(value)

    def _must_fill(self, name: str, double: bool) -> bool:
        if re.fullmatch(r"(case|vars)\.\S+", name):
            return True
        return name.isidentifier() and (
            self._strict == "all" or (double and self._strict == "double")
        )

    def _refusal(self, fault: str, name: str) -> UsageError:
        way = "for literal braces, write \\{ and \\}"
        return UsageError(
            f"{self._key} {fault}", key=self._key, owner=self._owner, private=f"{name} ({way})"
        )


def is_field(text: str) -> bool:
    """Whether `text` is written as one of a case's values, such as `case.vars.question`."""
    return bool(_FIELD.fullmatch(text))


def field_of(case: Case, text: str) -> object:
    """The value that `text` stands for, with its type. Raises KeyError when the case has none."""
    if not (found := _FIELD.fullmatch(text)):
        raise KeyError(text)
    whole, table, key = found.groups()
    if whole in CONVERSATION_FIELDS and not case.messages:
        raise KeyError(text)
    if whole:
        return getattr(case, whole)
    if key not in getattr(case, table):
        raise KeyError(key)
    return getattr(case, table)[key]


def _value(name: str, case: Case) -> object:
    if name in case.vars:
        return case.vars[name]
    if name in ("context", "case.context"):
        return "\n\n".join(case.context) if case.context else _ABSENT
    try:
        value = field_of(case, f"case.{name}" if name.startswith("vars.") else name)
    except KeyError:
        return _ABSENT
    return _ABSENT if value is None else value
