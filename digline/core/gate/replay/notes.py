"""The sentences of a summary on replayed calls and on changed requests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from digline.core.basics.money import dollars
from digline.core.basics.words import counted
from digline.core.gate.case import CaseComparison
from digline.core.gate.replay.volatile_offer import volatile_offer
from digline.core.records.documents import CaseResult, Header
from digline.core.records.doubts import CALLS_IN_DOUBT, NO_CALLS_SEEN, Doubt, explain_doubt
from digline.core.records.model_calls import CallCounts, Cause, RequestDifference

CAUSES: dict[Cause, str] = {
    "request_changed": "the request changed",
    "another_reply": "same request, another reply",
    "same_replies": "same replies",
}

_NEARLY_ALL = 0.8
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


class SharedDifference(NamedTuple):
    """A difference, and the ids of the cases whose requests have it."""

    difference: RequestDifference
    cases: set[str]


def cause_counts(cases: Iterable[CaseComparison]) -> dict[Cause, int]:
    """How many red cases have each cause."""
    changes = (case.result.call_change for case in cases if case.result.call_change and case.red)
    seen = Counter(change.cause for change in changes)
    return {cause: seen[cause] for cause in CAUSES if seen[cause]}


def shared_differences(cases: Iterable[CaseResult]) -> list[SharedDifference]:
    """Each difference in the cases' requests, the most common first."""
    found: dict[object, SharedDifference] = {}
    for case in cases:
        for each in case.call_change.differences if case.call_change else ():
            found.setdefault(each.identity, SharedDifference(each, set())).cases.add(case.id)
    return sorted(found.values(), key=lambda shared: -len(shared.cases))


def cases_that_missed(header: Header, cases: Sequence[CaseComparison]) -> list[CaseResult]:
    """The cases whose requests changed, if this run replays and they are nearly all of them."""
    if not header.replay:
        return []
    judged = [case.result for case in cases if any(change.before for change in case.changes)]
    judged = [case for case in judged if not (case.canary or case.band)]
    missed = [c for c in judged if c.call_change and c.call_change.cause == "request_changed"]
    return missed if len(missed) >= _NEARLY_ALL * len(judged) else []


def replay_note(header: Header) -> str | None:
    """How much was replayed, what that saved, and how old the replies are."""
    counts = (header.totals and header.totals.model_calls) or CallCounts()
    calls = counted(counts.live + counts.replayed, "model call")
    if header.replay and not (counts.live or counts.replayed or counts.doubts):
        return NO_CALLS_SEEN if header.totals and header.totals.calls else None
    if not counts.replayed:
        return f"replayed 0 of {calls}" if header.replay else None
    saved = "an unknown amount" if counts.saved_usd is None else dollars(counts.saved_usd)
    ages = " to ".join(dict.fromkeys(_age(age or 0) for age in (counts.newest, counts.oldest)))
    masked = f" ({counts.masked:,} only without their volatile text)" if counts.masked else ""
    return (
        f"replayed {counts.replayed:,} of {calls}{masked}, which saved {saved}; "
        f"the replies are {ages} old, and --digline-live asks the model again"
    )


def model_call_notes(header: Header, cases: Sequence[CaseComparison]) -> Iterator[str]:
    """Counts and digline's own words, which may go to any reader."""
    if note := replay_note(header):
        yield note
    counts = (header.totals and header.totals.model_calls) or CallCounts()
    causes = cause_counts(cases)
    if not causes and (missed := cases_that_missed(header, cases)):
        yield f"nearly every case missed: the request changed in {counted(len(missed), 'case')}"
    if offer := volatile_offer(header, [case.result for case in cases if case.changes]):
        yield offer
    if header.replay and counts.unreplayable:
        yield (
            f"{counted(counts.unreplayable, 'model call')} cannot be replayed: the request uses "
            "something that the server keeps, or the reply was not read whole"
        )
    yield from doubt_notes(counts)
    if causes:
        parts = (f"{CAUSES[cause]} ({counted(n, 'case')})" for cause, n in causes.items())
        yield f"where the change is: {'; '.join(parts)}"


def doubt_notes(counts: CallCounts) -> Iterator[str]:
    """Why some samples' calls are in doubt. A run of format 2 has only the count."""
    doubts: Sequence[Doubt] = ["thread"] if counts.unattributed else []
    for doubt in counts.doubts or doubts:
        yield f"{CALLS_IN_DOUBT}: {explain_doubt(doubt)}"


def _age(seconds: int) -> str:
    found = (counted(seconds // length, unit) for unit, length in _UNITS if seconds >= length)
    return next(found, "under a minute")
