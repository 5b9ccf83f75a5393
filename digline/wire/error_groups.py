"""Equal errors, each told once with the cases that have it."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from digline.core.basics.refusal import Failure
from digline.core.records.documents import CaseResult
from digline.wire.cases import RunLocation
from digline.wire.facts import MOST_ROWS, Facts
from digline.wire.failures import Error, error

_MOST_IDS = 5


class ErrorGroup(Facts, frozen=True, kw_only=True):
    """The `cases` that failed with one kind of error in one place. `ids` names the first few."""

    cases: int
    ids: tuple[str, ...]
    error: Error | None


def error_groups(cases: Iterable[CaseResult], origin: RunLocation) -> tuple[ErrorGroup, ...]:
    """The commonest first. There are none unless several cases have an error.

    Errors are equal when a program is told the same of them, whatever their messages say.
    """
    groups: dict[Error, dict[str, Failure]] = {}
    for case in cases:
        failures = [case.failure, *(verdict.failure for verdict in case.verdicts)]
        for failure in filter(None, failures if case.state == "judged" else ()):
            told = replace(error(failure), reproduce=None, withheld=None)
            groups.setdefault(told, {}).setdefault(case.id, failure)
    if len({id for group in groups.values() for id in group}) < 2:
        return ()
    commonest = sorted(groups.values(), key=len, reverse=True)[:MOST_ROWS]
    return tuple(_group(failures, origin) for failures in commonest)


def _group(failures: dict[str, Failure], origin: RunLocation) -> ErrorGroup:
    ids = tuple(failures)[:_MOST_IDS]
    return ErrorGroup(cases=len(failures), ids=ids, error=origin.error(failures[ids[0]], ids[0]))
