"""`digline history`."""

from __future__ import annotations

import click

from digline.cli import shared
from digline.queries.run_labels import run_notes
from digline.report.terminal import listings
from digline.wire import Page
from digline.wire.history import history


@click.command()
@shared.suite_option
@click.option("--case", metavar="ID", help="Follow this case, and not the whole suite.")
@shared.newest_option
@shared.page_options("runs")
@shared.json_option
def command(
    suite: str | None, case: str | None, newest: str, limit: int, offset: int, as_json: bool
) -> int:
    """Show scores, cost and the answering model across runs."""
    suite_store = shared.workspace().pick(suite)
    facts = history(suite_store, case, Page(offset, limit), newest)
    notes = run_notes([suite_store], {run.key for run in facts.runs})
    shared.print_reply(facts, listings.history(facts, notes), as_json)
    return 0
