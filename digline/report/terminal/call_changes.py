"""Tells the operator where a change is: in the request, in the model, or after it."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

from digline.core.basics.words import counted
from digline.core.gate.replay_notes import (
    CAUSES,
    SharedDifference,
    cases_that_missed,
    shared_differences,
)
from digline.core.gate.suite import Comparison
from digline.core.records.documents import CaseResult
from digline.core.records.model_calls import Cause, RequestDifference
from digline.report.terminal.failure import printable

_SO = {
    "another_reply": ", so the change is in the model",
    "same_replies": ", so the change is in the code after the model, or in a check",
}
_MOST_SHARED = 3


class ShownDifferences:
    """Remembers with which case each difference was shown, so that it is shown once."""

    def __init__(self) -> None:
        self._first: dict[object, str] = {}

    def lines(self, case: CaseResult) -> Iterator[str]:
        """The cause of a case's failure, and what changed in its requests."""
        if (change := case.call_change) is None:
            return
        yield cause_phrase(change.cause)
        for difference in change.differences:
            first = self._first.setdefault(difference.identity, case.id)
            if first == case.id:
                yield from (f"  {line}" for line in difference_lines(difference))
            else:
                yield printable(f"  {difference.part}: as in {first}")


def cause_phrase(cause: Cause) -> str:
    return CAUSES[cause] + _SO.get(cause, "")


def difference_lines(difference: RequestDifference) -> Iterator[str]:
    """The part that changed, and its lines before and after."""
    yield printable(difference.part)
    changed = difference.removed, difference.added
    if not any(changed):
        return
    texts = [difference.lead + words + difference.tail for words in changed]
    if changed[0].split() == changed[1].split():  # only white space, which has to be spelled out
        before, after = ([text.replace("\n", "\\n")] if text else [] for text in texts)
    else:
        before, after = (text.splitlines() for text in texts)
    for line in difflib.ndiff(before, after):
        if line[0] in "-+":
            yield printable(f"  {line}")


def shared_lines(comparison: Comparison, *, with_red_cases: bool) -> Iterator[str]:
    """What the requests that could not be replayed have in common.

    :param with_red_cases: Also what those of the red cases have, where no failure has shown it.
    """
    cases = cases_that_missed(comparison.run, comparison.cases)
    if not cases and with_red_cases:
        cases = [case.result for case in comparison.cases if case.red]
    shared = shared_differences(cases)
    common = [each for each in shared[:_MOST_SHARED] if 2 * len(each.cases) > len(cases)]
    for difference, ids in common or _commonest_part(shared):
        part, *rest = difference_lines(difference)
        yield f"changed in {counted(len(ids), 'case')}: {part}"
        yield from rest


def _commonest_part(shared: list[SharedDifference]) -> list[SharedDifference]:
    """A time or a random id differs anew in each case, so one example stands for its part."""
    parts: dict[str, SharedDifference] = {}
    for difference, ids in shared:
        parts.setdefault(difference.part, SharedDifference(difference, set())).cases.update(ids)
    return sorted(parts.values(), key=lambda each: -len(each.cases))[:1]
