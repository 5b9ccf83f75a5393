"""What a pytest session found: its suites, and what kept it from judging them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from digline.core.comparison import gravest
from digline.core.words import counted
from digline.store.orphans import Orphan
from digline.suites.suite import Suite, calls_of
from digline.wire import commands
from digline.wire.comparisons import ComparisonFacts, FindingFacts
from digline.wire.facts import MOST_ROWS, RESULTS, Facts, Result
from digline.wire.failures import Error, error


class SessionFacts(Facts, frozen=True, kw_only=True):
    """`findings` are about baselines whose suite is gone or was skipped."""

    verdict: Result
    exit_code: int
    errors: tuple[Error, ...] = ()
    findings: tuple[FindingFacts, ...] = ()
    suites: tuple[ComparisonFacts, ...]


class SuiteFacts(Facts, frozen=True, kw_only=True):
    """`calls` is what a whole run plans, to the target and to judges, before any confirmation."""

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


def session_facts(
    codes: Collection[int],
    errors: Sequence[Error],
    suites: Sequence[ComparisonFacts] = (),
    orphans: Sequence[Orphan] = (),
) -> SessionFacts:
    """`codes` are the exit codes that the errors call for."""
    code = gravest(
        [*codes, *(o.finding.exit_code for o in orphans), *(suite.exit_code for suite in suites)]
    )
    weaker = (suite.verdict for suite in suites if not code and suite.verdict != RESULTS[code])
    return SessionFacts(
        verdict=next(weaker, RESULTS[code]) if suites or code else "nothing judged",
        exit_code=code,
        errors=_first(errors),
        findings=tuple(map(_orphan, orphans)),
        suites=tuple(sorted(suites, key=lambda suite: not suite.exit_code)),
    )


def _orphan(orphan: Orphan) -> FindingFacts:
    finding = orphan.finding
    again = commands.command(orphan.suite_store.store.project, "run")
    cause = error(finding.failure, again) if finding.failure else None
    return FindingFacts(kind=finding.kind, sentence=finding.sentence, error=cause)


def suite_list(
    codes: Collection[int], errors: Sequence[Error], suites: Sequence[SuiteFacts]
) -> SuiteList:
    return SuiteList(exit_code=gravest(codes), errors=_first(errors), suites=tuple(suites))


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


def _first(errors: Sequence[Error]) -> tuple[Error, ...]:
    distinct = sorted(dict.fromkeys(errors), key=lambda each: not each.unexpected)
    if (left := len(distinct) - MOST_ROWS) <= 0:
        return tuple(distinct)
    return (*distinct[:MOST_ROWS], Error(sentence=f"{counted(left, 'error')} more"))
