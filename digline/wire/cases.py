"""A case of a run, as its names, statuses and scores."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from digline.core.basics.refusal import Failure
from digline.core.records.documents import CaseResult, Header, Sample, State, Status, Verdict
from digline.store.suite_store import SuiteStore
from digline.wire.advice import commands
from digline.wire.facts import Facts
from digline.wire.failures import Error, error


class VerdictFacts(Facts, frozen=True, kw_only=True):
    """One check on one case.

    `confirmation` has the scores drawn to test a drop, and `errors` counts unscored samples.
    `declined` counts the answers that were refusals or abstentions.
    """

    check: str
    status: Status
    score: float | None
    samples: tuple[float, ...] = ()
    confirmation: tuple[float, ...] = ()
    errors: int = 0
    declined: int = 0
    measured: float | None = None
    metrics: dict[str, float | bool] | None = None
    error: Error | None = None


class DisclosedMetadata(Facts, frozen=True, kw_only=True):
    """The metadata that the suite's Disclosure names, from a case's first sample."""

    case: dict[str, Any] | None = None
    response: dict[str, Any] | None = None
    checks: dict[str, dict[str, Any]] | None = None


class CaseFacts(Facts, frozen=True, kw_only=True):
    """One case of a run."""

    id: str
    state: State
    group: str | None = None
    canary: bool = False
    calibration: bool = False
    verdicts: tuple[VerdictFacts, ...]
    error: Error | None = None
    metadata: DisclosedMetadata | None = None


class RunLocation:
    """Where a run is kept, which is what the command beside each of its errors needs."""

    def __init__(self, suite_store: SuiteStore | None, header: Header) -> None:
        self._suite_store = suite_store
        self._header = header

    def error(self, failure: Failure | None, case_id: str | None = None) -> Error | None:
        if failure is None:
            return None
        suite_store, header = self._suite_store, self._header
        if suite_store is None:
            return error(failure)
        if header.source and not failure.locations:  # as when a TOML suite's target failed
            failure = replace(failure, locations=(str(suite_store.store.project / header.source),))
        return error(failure, commands.showing(suite_store, header, case_id))


def case_facts(
    case: CaseResult, origin: RunLocation, metadata: DisclosedMetadata | None = None
) -> CaseFacts:
    return CaseFacts(
        id=case.id,
        state=case.state,
        group=case.group,
        canary=case.canary,
        calibration=case.band is not None,
        verdicts=tuple(
            _verdict(each, origin.error(each.failure, case.id)) for each in case.verdicts
        ),
        error=origin.error(case.failure, case.id),
        metadata=metadata,
    )


def _verdict(verdict: Verdict, cause: Error | None) -> VerdictFacts:
    return VerdictFacts(
        check=verdict.check,
        status=verdict.status,
        score=verdict.score,
        samples=verdict.samples,
        confirmation=verdict.confirmation,
        errors=verdict.errors,
        declined=len(verdict.declined),
        measured=verdict.measured,
        metrics=verdict.metrics,
        error=cause,
    )


def disclosed_metadata(
    samples: Iterable[Sample], keys: tuple[str, ...]
) -> DisclosedMetadata | None:
    def named(metadata: Mapping[str, Any] | None) -> dict[str, Any] | None:
        return {key: value for key, value in (metadata or {}).items() if key in keys} or None

    if (first := next(iter(samples), None)) is None:
        return None
    checks = {grade.check: found for grade in first.grades if (found := named(grade.metadata))}
    released = DisclosedMetadata(
        case=named(first.given.metadata) if first.given else None,
        response=named(first.response.metadata) if first.response else None,
        checks=checks or None,
    )
    return None if released == DisclosedMetadata() else released
