"""`digline diff`."""

from __future__ import annotations

import click

from digline.cli import shared
from digline.report import listings
from digline.wire import Page
from digline.wire.diffs import diff_stored


@click.command()
@shared.suite_option
@shared.run_option
@click.option("--against", metavar="KEY|latest|baseline", help="Default: the whole run before.")
@click.option("--against-suite", metavar="NAME", help="Take the other run from this suite.")
@shared.page_options("moved scores")
@shared.json_option
def command(
    suite: str | None,
    key: str,
    against: str | None,
    against_suite: str | None,
    limit: int,
    offset: int,
    as_json: bool,
) -> int:
    """Test whether one run is really better or worse than another."""
    workspace = shared.workspace()
    other = workspace.pick(against_suite) if against_suite else None
    facts = diff_stored(workspace.pick(suite), key, against, other, Page(offset, limit))
    shared.print_reply(facts, listings.diff(facts), as_json)
    return facts.exit_code
