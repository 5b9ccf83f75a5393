"""What a case was given, and for one that was edited, what it was given before."""

from __future__ import annotations

from typing import Any, NamedTuple

from digline.core.records.documents import CaseInput
from digline.core.records.response import Response
from digline.report.html.word_diff import MarkedText, mark_pair
from digline.report.phrases import as_text


class EditedField(NamedTuple):
    """A field's two values. A side that lacks the field has None."""

    name: str
    before: MarkedText | None
    after: MarkedText | None


def input_fields(given: CaseInput | None, response: Response | None) -> list[tuple[str, Any]]:
    """The vars, or else what was sent, and then the goal and the expected value."""
    fields = list(given.vars.items()) if given else []
    if not fields and response and response.input is not None:
        fields = [("input", response.input)]
    rest = {"goal": given.goal, "expected": given.expected} if given else {}
    return fields + [(name, value) for name, value in rest.items() if value is not None]


def edited_fields(before: CaseInput, after: CaseInput, most: int) -> list[EditedField]:
    old, new = _texts(before), _texts(after)
    return [
        EditedField(key[1], *mark_pair(old.get(key), new.get(key), most=most))
        for key in {**new, **old}
        if old.get(key) != new.get(key)
    ]


def _texts(given: CaseInput) -> dict[tuple[bool, str], str]:
    """By whether it is a var, since a var may have any name, and by name."""
    fields = {
        "goal": given.goal,
        "expected": given.expected,
        "history": given.history or None,
        **{f"turn {number}": text for number, text in enumerate(given.turns, 1)},
        "context": "\n\n".join(given.context) or None,
        "metadata": given.metadata or None,
    }
    return {(True, name): as_text(value) for name, value in given.vars.items()} | {
        (False, name): as_text(value) for name, value in fields.items() if value is not None
    }
