"""`digline list`."""

from __future__ import annotations

import click

from digline.cli import shared
from digline.queries.run_labels import run_notes
from digline.report.terminal import listings
from digline.wire import Page
from digline.wire.history import list_runs


@click.command()
@click.option("--suite", metavar="NAME", help="Only this suite.")
@shared.newest_option
@shared.page_options("runs")
@shared.json_option
def command(suite: str | None, newest: str, limit: int, offset: int, as_json: bool) -> int:
    """List the stored runs, newest first."""
    workspace = shared.workspace()
    suite_stores = workspace.named(suite) if suite else workspace.suites()
    facts = list_runs(suite_stores, Page(offset, limit), newest)
    notes = run_notes(suite_stores, {run.key for run in facts.runs})
    shared.print_reply(facts, listings.run_list(facts, notes), as_json)
    return 0
