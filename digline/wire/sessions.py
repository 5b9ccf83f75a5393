"""What a pytest session found: its suites, and what kept it from judging them."""

from __future__ import annotations

from collections.abc import Sequence

from digline.core.basics.refusal import Failure
from digline.core.basics.words import counted
from digline.core.lifecycle.results import Conclusion, Orphan, SessionResult
from digline.suites.suite import Suite, calls_of
from digline.wire.advice import commands
from digline.wire.comparisons import ComparisonFacts, FindingFacts, comparison_facts
from digline.wire.facts import MOST_ROWS, ROWS, Facts, Page
from digline.wire.failures import Error, error


class SessionFacts(Facts, frozen=True, kw_only=True):
    """A session's result. `findings` are about baselines whose suite is gone or was skipped."""

    verdict: Conclusion
    exit_code: int
    errors: tuple[Error, ...] = ()
    findings: tuple[FindingFacts, ...] = ()
    suites: tuple[ComparisonFacts, ...]


class SuiteFacts(Facts, frozen=True, kw_only=True):
    """A suite as it is declared.

    `calls` is what a whole run plans, to the target and to judges, before any confirmation.
    """

    suite: str
    tenant: str
    file: str
    cases: int
    suspended: int = 0
    samples: int
    calls: int
    checks: tuple[str, ...]
    has_baseline: bool


class SuiteList(Facts, frozen=True, kw_only=True):
    """The suites that loaded, and the `errors` of what did not."""

    exit_code: int
    errors: tuple[Error, ...] = ()
    suites: tuple[SuiteFacts, ...]


def session_facts(session: SessionResult, rows: int = ROWS) -> SessionFacts:
    """Each suite lists up to `rows` changed cases."""
    suites = sorted(session.suites, key=lambda suite: not suite.exit_code)
    return SessionFacts(
        verdict=session.conclusion,
        exit_code=session.exit_code,
        errors=_first(session.errors),
        findings=tuple(map(_orphan, session.orphans)),
        suites=tuple(comparison_facts(suite, Page(limit=rows)) for suite in suites),
    )


def _orphan(orphan: Orphan) -> FindingFacts:
    finding = orphan.finding
    again = commands.command(orphan.project, "run")
    cause = error(finding.failure, again) if finding.failure else None
    return FindingFacts(kind=finding.kind, sentence=finding.sentence, error=cause)


def suite_list(session: SessionResult, suites: Sequence[SuiteFacts]) -> SuiteList:
    errors = _first(session.errors)
    return SuiteList(exit_code=session.exit_code, errors=errors, suites=tuple(suites))


def suite_facts(suite: Suite, name: str, file: str, *, has_baseline: bool) -> SuiteFacts:
    """`name` is that of one of the suite's variants."""
    active = [each for each in suite.planned.values() if each.blank.state == "pending"]
    return SuiteFacts(
        suite=name,
        tenant=suite.tenant,
        file=file,
        cases=len(suite.planned),
        suspended=len(suite.planned) - len(active),
        samples=suite.samples,
        calls=suite.samples * sum(calls_of(active)),
        checks=tuple(rule.name for rule in suite.rules.checks),
        has_baseline=has_baseline,
    )


def _first(failures: Sequence[Failure]) -> tuple[Error, ...]:
    distinct = sorted(dict.fromkeys(map(error, failures)), key=lambda each: not each.unexpected)
    if (left := len(distinct) - MOST_ROWS) <= 0:
        return tuple(distinct)
    return (*distinct[:MOST_ROWS], Error(sentence=f"{counted(left, 'error')} more"))
