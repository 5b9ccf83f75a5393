"""A session's results, as wire gives them to programs."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.comparison import NOT_JUDGED
from digline.store.orphans import Orphan
from digline.wire import Page
from digline.wire.comparisons import ComparisonFacts, comparison_facts
from digline.wire.facts import RESULTS
from digline.wire.failures import Error, error
from digline.wire.sessions import SessionFacts, session_facts
from pytest_digline.account import SuiteResult


def gather(
    results: Sequence[SuiteResult],
    orphans: Sequence[Orphan],
    pytest_status: int,
    *,
    codes: Sequence[int] = (),
    errors: Sequence[Error] = (),
    reproduce: str | None = None,
    rows: int | None = None,
) -> SessionFacts:
    """When pytest is red, so is this.

    :param codes: The exit codes that the `errors` call for.
    :param rows: How many changed cases each suite lists.
    """
    page = Page(limit=rows) if rows else Page()
    suites = [_suite(result, page) for result in results]
    errors = [*errors, *(error(result.refusal) for result in results if result.refusal)]
    codes = list(codes)
    if pytest_status and not any(
        [*codes, *(o.finding.exit_code for o in orphans), *(suite.exit_code for suite in suites)]
    ):
        sentence = f"pytest exited with {pytest_status}, for a reason that is no suite's result"
        errors.append(Error(sentence=sentence, reproduce=reproduce))
        codes.append(NOT_JUDGED)
    return session_facts(codes, errors, suites, orphans)


def _suite(result: SuiteResult, page: Page) -> ComparisonFacts:
    facts = comparison_facts(result.comparison, result.suite_store, page)
    if result.promoted:
        return replace(facts, verdict="promoted", exit_code=result.exit_code, promoted=True)
    if result.refusal:
        return replace(facts, verdict=RESULTS[result.exit_code], exit_code=result.exit_code)
    return facts
