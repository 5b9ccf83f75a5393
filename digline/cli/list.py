"""`digline list`."""

from __future__ import annotations

import click

from digline.cli import shared
from digline.report import listings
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
    facts = list_runs(
        workspace.named(suite) if suite else workspace.suites(), Page(offset, limit), newest
    )
    shared.print_reply(facts, listings.run_list(facts), as_json)
    return 0
