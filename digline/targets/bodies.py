"""The JSON that an HTTP target sends for a case."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.templates import Template, field_of, is_field
from digline.targets.base import conversation_of


class Body:
    """The `body` setting of `owner`. None stands for the case's vars."""

    def __init__(self, written: Any, owner: object) -> None:
        if not isinstance(written, Mapping | list | None):
            raise UsageError("body must be a table or an array", key="body")
        values.plain(written, "body")
        self._written, self._owner = written, owner
        self._templates: dict[str, Template] = {}
        _replaced(written, self._prepare)
        self._sends_turns = self._names("case.message")
        self._sends_history = self._names("case.messages") or self._names("case.history")

    def _names(self, field: str) -> bool:
        return any(field in text for text in self._templates)

    def encode(self, case: Case) -> bytes:
        """Keys keep their order, which a schema or a signature may depend on."""
        if self._written is None:
            body, what = {**case.vars, **conversation_of(case)}, "a case's vars"
        elif case.history and not self._sends_history:
            sentence = (
                f"case {case.id} has history, and body names no case.messages or case.history"
            )
            raise UsageError(sentence, key="body", owner=self._owner)
        elif case.most_turns and not self._sends_turns:
            sentence = f"case {case.id} has turns, and body names no case.messages or case.message"
            raise UsageError(sentence, key="body", owner=self._owner)
        else:
            body, what = _replaced(self._written, lambda text: self._fill(text, case)), "body"
        values.plain(body, what)
        return json.dumps(body, default=lambda value: values.plain(value, what)).encode()

    def _prepare(self, text: str) -> str:
        if re.fullmatch(r"\s*(\$\{)?\s*case\.\w\S*[\s}]*", text) and not is_field(text):
            raise UsageError(
                "body has a string that looks like a reference, and is none of case.id, "
                "case.expected, case.context, case.vars.KEY, case.metadata.KEY, case.messages, "
                "case.message, case.history and case.conversation_id",
                key="body",
                private=text,
            )
        self._templates[text] = Template(text, "body", self._owner, strict="double")
        return text

    def _fill(self, text: str, case: Case) -> Any:
        if not is_field(text):
            return self._templates[text].fill(case)
        try:
            return field_of(case, text)
        except KeyError:
            if text.count(".") == 1:
                sentence = f"body names {text}, and case {case.id} has no turns"
                raise UsageError(sentence, key="body", owner=self._owner) from None
            _, table, key = text.split(".", 2)
            sentence = f"body names a key that the {table} of case {case.id} lack"
            raise UsageError(sentence, key="body", owner=self._owner, private=key) from None


def _replaced(node: Any, replace: Callable[[str], Any]) -> Any:
    if isinstance(node, Mapping):
        return {key: _replaced(value, replace) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_replaced(value, replace) for value in node]
    return replace(node) if isinstance(node, str) else node
