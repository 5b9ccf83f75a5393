"""`digline diff`."""

from __future__ import annotations

import click

from digline.cli import shared
from digline.queries.run_choice import rank_stored_runs
from digline.report.ranking_table import ranking_lines
from digline.report.terminal import listings
from digline.wire import Page
from digline.wire.diffs import diff_stored
from digline.wire.rankings import ranking_facts


@click.command()
@click.argument("runs", nargs=-1)
@shared.suite_option
@shared.run_option
@click.option("--against", metavar="KEY|latest|baseline", help="Default: the whole run before.")
@click.option("--against-suite", metavar="NAME", help="Take the other run from this suite.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Add the newest N whole runs.")
@shared.page_options("moved scores")
@shared.json_option
def command(
    runs: tuple[str, ...],
    suite: str | None,
    key: str,
    against: str | None,
    against_suite: str | None,
    last: int | None,
    limit: int,
    offset: int,
    as_json: bool,
) -> int:
    """Test whether one run is really better or worse than another.

    With RUNS or --last, set several in one table. Each is a run's key, "latest", "baseline", or a
    suite's name, which stands for the latest whole run of each of its variants.
    """
    workspace = shared.workspace()
    if runs or last:
        if against or against_suite or key != "latest":
            raise click.UsageError(
                "RUNS and --last go without --run, --against and --against-suite"
            )
        found = rank_stored_runs(workspace.named(None), lambda: workspace.pick(suite), runs, last)
        table = ranking_facts(found, Page(offset, limit))
        shared.print_reply(table, ranking_lines(found, table), as_json)
        return table.exit_code
    other = workspace.pick(against_suite) if against_suite else None
    facts = diff_stored(workspace.pick(suite), key, against, other, Page(offset, limit))
    shared.print_reply(facts, listings.diff(facts), as_json)
    return facts.exit_code
