"""`digline show`."""

from __future__ import annotations

import click

from digline.cli import shared
from digline.report.terminal import stored
from digline.wire import Page, runs


@click.command()
@shared.suite_option
@shared.run_option
@click.option("--baseline", is_flag=True, help="Show the baseline in place of a run.")
@click.option("--case", metavar="ID", help="Only this case, with its input, answers and errors.")
@shared.page_options("cases", limit=None)
@shared.json_option
def command(
    suite: str | None,
    key: str,
    baseline: bool,
    case: str | None,
    limit: int | None,
    offset: int,
    as_json: bool,
) -> int:
    """Show a stored run."""
    if baseline and key != "latest":
        raise click.UsageError("give --run or --baseline, and not both")
    suite_store, page = shared.workspace().pick(suite), Page(offset, limit)
    if as_json and baseline:
        shared.print_facts(runs.get_baseline(suite_store, page, case))
    elif as_json:
        shared.print_facts(runs.get_run(suite_store, key, page, case))
    else:
        run = runs.require_baseline(suite_store) if baseline else suite_store.run(key)
        shared.print_lines(
            stored.case_lines(suite_store, run, case)
            if case
            else stored.run_lines(suite_store, run, page)
        )
    return 0
