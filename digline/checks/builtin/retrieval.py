"""A check of retrieval itself, with no judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from digline.checks import normalize
from digline.checks.base import Check, Scored
from digline.checks.expectations import is_reference, own_list
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed
from digline.core.records.case import Case
from digline.core.records.response import Passage, Response, Score

_CONTEXT = "case.context"
_LONGEST_SHOWN = 60


@dataclass(frozen=True)
class RecallAtK(Check):
    """The share of the `expected` passages that are among the first `k` retrieved, or among all.

    :param expected: A list, or one of each case's own values, such as `case.vars.sources`.
    :param by: An expected entry is a passage's "id", or "text" that a passage holds. Defaults to
        text for `case.context`, and otherwise to id.
    """

    type = "recall_at_k"

    k: int | None = None
    expected: Sequence[str] | str = _CONTEXT
    by: str | None = None

    def validate(self) -> None:
        if self.k is not None:
            values.count(self.k, self.about("k"))
        if self.by is not None:
            values.choice(self.by, self.about("by"), "id", "text")
        listing = isinstance(self.expected, list | tuple) and _entries(list(self.expected))
        if not (listing or is_reference(self.expected)):
            raise UsageError(
                f"{self.about('expected')} must list ids or passages, or name a case's value, "
                "such as case.vars.sources",
                key="expected",
            )

    @property
    def _by_text(self) -> bool:
        return self.by == "text" or (self.by is None and self.expected == _CONTEXT)

    def _wanted(self, case: Case) -> list[str] | None:
        return _entries(own_list(self.expected, case, names=not self._by_text))

    def lacks(self, case: Case) -> str | None:
        return None if self._wanted(case) else "expected passages"

    def score(self, response: Response, case: Case) -> Scored:
        if response.context is None:
            raise UsageError("the answer reports no passages: set context_path or context")
        replies = response.turns or [response]
        found = [passage for reply in replies for passage in (reply.context or ())[: self.k]]
        if not self._by_text and any(passage.id is None for passage in found):
            raise UsageError('a retrieved passage has no id: give it one, or set by = "text"')
        wanted = self._wanted(case) or []
        missing = [each for each in wanted if not any(self._is(each, one) for one in found)]
        counts = {"expected": len(wanted), "found": len(wanted) - len(missing)}
        if not missing:
            return Score(1, None, counts)
        got = listed((_brief(each.id or each.text) for each in found), 10) or "nothing"
        first = f" in the first {self.k}" if self.k else ""
        reason = f"not retrieved{first}: {listed(map(_brief, missing), 10)}; retrieved: {got}"
        return Score(counts["found"] / len(wanted), reason, counts)

    def _is(self, wanted: str, passage: Passage) -> bool:
        if not self._by_text:
            return wanted == passage.id
        whole, part = (
            " ".join(normalize.normalize_text(each).split()) for each in (passage.text, wanted)
        )
        return normalize.holds_whole(whole, part)


def _entries(given: list[object] | None) -> list[str] | None:
    """The distinct entries as text, or None when one is neither text nor a whole number."""
    if not given or not all(type(each) in (str, int) and str(each).strip() for each in given):
        return None
    return list(dict.fromkeys(map(str, given)))


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= _LONGEST_SHOWN else f'"{line[:_LONGEST_SHOWN]}..."'
