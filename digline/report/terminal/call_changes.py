"""Tells the operator where a change is: in the request, in the model, or after it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from digline.core.basics.diffing import diff_lines
from digline.core.basics.words import counted
from digline.core.gate.replay.notes import (
    CAUSES,
    SharedDifference,
    cases_that_missed,
    shared_differences,
)
from digline.core.gate.suite import Comparison
from digline.core.lifecycle.headline import headline_of
from digline.core.records.documents import CaseResult
from digline.core.records.model_calls import Cause, RequestDifference
from digline.system.console import printable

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
        seen = ((self._first.setdefault(d.identity, case.id), d) for d in change.differences)
        for (first, part), group in groupby(seen, lambda pair: (pair[0], pair[1].part)):
            if first != case.id:
                yield printable(f"  {part}: as in {first}")
                continue
            yield printable(f"  {part}")
            for _, difference in group:
                yield from (f"  {line}" for line in difference_lines(difference))
        if change.left_out:
            yield f"  {_left_out(change.left_out)}"


def cause_phrase(cause: Cause) -> str:
    return CAUSES[cause] + _SO.get(cause, "")


def difference_lines(difference: RequestDifference) -> Iterator[str]:
    """The lines that changed, before and after."""
    changed = difference.removed, difference.added
    if not any(changed):
        return
    texts = [difference.lead + words + difference.tail for words in changed]
    if changed[0].split() == changed[1].split():  # only white space, which has to be spelled out
        before, after = ([text.replace("\n", "\\n")] if text else [] for text in texts)
    else:
        before, after = (text.splitlines() for text in texts)
    yield from (printable(f"  {s} {line}") for s, line in diff_lines(before, after) if s != " ")


def shared_lines(comparison: Comparison, *, with_red_cases: bool) -> Iterator[str]:
    """What changed in the requests of the cases that fell or, if none did, could not be replayed.

    :param with_red_cases: No failure has shown that for the red cases.
    """
    if not with_red_cases and any(c.red and c.result.call_change for c in comparison.cases):
        return
    fell = set(headline_of(comparison).fell)
    cases = [case.result for case in comparison.cases if case.red or case.result.id in fell]
    cases = cases or cases_that_missed(comparison.run, comparison.cases)
    shared = shared_differences(cases)
    common = [each for each in shared if 2 * len(each.cases) > len(cases)]
    shown = common[:_MOST_SHARED] or _commonest_part(shared)
    for (number, part), group in groupby(shown, lambda s: (len(s.cases), s.difference.part)):
        yield printable(f"changed in {counted(number, 'case')}: {part}")
        for difference, _ in group:
            yield from difference_lines(difference)
    changes = (case.call_change for case in cases if case.call_change)
    most = max((len(each.differences) + each.left_out for each in changes), default=0)
    if most > len(shown):
        yield _left_out(most - len(shown))


def _left_out(number: int) -> str:
    return f"and {counted(number, 'more edit')}, which `digline view` shows"


def _commonest_part(shared: list[SharedDifference]) -> list[SharedDifference]:
    """A time or a random id differs anew in each case, so one example stands for its part."""
    parts: dict[str, SharedDifference] = {}
    for difference, ids in shared:
        parts.setdefault(difference.part, SharedDifference(difference, set())).cases.update(ids)
    return sorted(parts.values(), key=lambda each: -len(each.cases))[:1]
