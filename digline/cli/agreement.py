"""`digline agreement`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from digline.cli import shared
from digline.core.analysis.scorings import CheckAgreement, Scoring
from digline.core.basics.money import dollars
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import counted, listed
from digline.core.gate.suite import FINE, NOT_JUDGED
from digline.driver import run_in_suite
from digline.driver.channel import TrialRequest
from digline.queries.mark_store import MarkStore
from digline.report.agreement_text import agreement_lines
from digline.report.phrases import suite_phrase
from digline.wire import Page


@click.command()
@shared.suite_option
@click.option("--check", metavar="NAME", help="Only this check.")
@click.option(
    "--rejudge", is_flag=True, help="First try the checks as they are now on the marked answers."
)
@shared.page_options("disagreements")
def command(suite: str | None, check: str | None, rejudge: bool, limit: int, offset: int) -> int:
    """Show how well each check agrees with the answers that you marked right or wrong."""
    suite_store = shared.workspace().pick(suite)
    mark_store = MarkStore(suite_store)
    found, code = _agreements(mark_store, check), FINE
    if rejudge:
        code = _rejudge(mark_store, check)
        found = _agreements(mark_store, check)
    name = suite_phrase(suite_store.tenant, suite_store.suite)
    for each in found:
        shared.print_lines([*agreement_lines(each, name, Page(offset, limit)), ""])
    return code or (NOT_JUDGED if rejudge and any(each.unscored for each in found) else FINE)


def _agreements(mark_store: MarkStore, check: str | None) -> list[CheckAgreement]:
    every = mark_store.agreements()
    if not every:
        raise UsageError(
            f"suite {mark_store.suite_store.suite} has no marks: make some with "
            "`digline view --allow-mark`, or with `digline mark`"
        )
    if not (found := [each for each in every if check in (None, each.check)]):
        raise UsageError(f"that check has no marks; these have: {listed(e.check for e in every)}")
    return found


def _rejudge(mark_store: MarkStore, check: str | None) -> int:
    assert mark_store.header is not None
    earlier = len(mark_store.tried())
    reply = run_in_suite(mark_store.suite_store, mark_store.header, trial=TrialRequest(check))
    for error in reply.get("errors", ()):
        parts = [error["sentence"], error.get("message"), error.get("kind")]
        shared.print_lines([f"digline: {': '.join(filter(None, parts))}"])
    new = mark_store.tried()[earlier:]
    if new or not reply["exit_code"]:
        shared.print_lines([_spent(new), ""])
    return int(reply["exit_code"])


def _spent(scorings: Sequence[Scoring]) -> str:
    if not (grades := [grade for scoring in scorings for grade in scoring.grades.values()]):
        return (
            "nothing was judged anew, since no check has changed: "
            "after editing the body of a function, raise its version"
        )
    costs = [grade.cost_usd for grade in grades if grade.cost_usd is not None]
    cost = f" · {dollars(sum(costs))}" if costs else ""
    return f"judged {counted(len(grades), 'marked answer')}, with no call of the target{cost}"
