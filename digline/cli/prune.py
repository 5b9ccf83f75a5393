"""`digline prune`."""

from __future__ import annotations

import click

from digline.cli.shared import workspace
from digline.core.basics.words import counted
from digline.store.pruning import prune


@click.command()
@click.option(
    "--keep", type=click.IntRange(min=0), required=True, metavar="N", help="Runs to keep."
)
@click.option("--suite", metavar="NAME", help="Only this suite.")
def command(keep: int, suite: str | None) -> int:
    """Remove all but each suite's newest runs, and the recordings that no kept run needs.

    Runs that a baseline came from are kept, and so are those that are running or can be resumed.
    """
    suite_stores = workspace().named(suite) if suite else workspace().suites()
    for suite_store, removed in zip(suite_stores, prune(suite_stores, keep), strict=True):
        kept = len(suite_store.run_keys())
        line = f"{suite_store.suite}: removed {counted(removed.runs, 'run')}, kept {kept}"
        packs = f"; removed {counted(removed.packs, 'file')} of recordings"
        click.echo(line + packs if removed.packs else line)
    return 0
