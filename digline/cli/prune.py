"""`digline prune`."""

from __future__ import annotations

import click

from digline.cli.shared import store
from digline.core.words import counted
from digline.store.pruning import prune


@click.command()
@click.option(
    "--keep", type=click.IntRange(min=0), required=True, metavar="N", help="Runs to keep."
)
@click.option("--suite", metavar="NAME", help="Only this suite.")
def command(keep: int, suite: str | None) -> int:
    """Remove all but each suite's newest runs, and the run that its baseline came from."""
    shelves = store().named(suite) if suite else store().shelves()
    for shelf, removed in zip(shelves, prune(shelves, keep), strict=True):
        click.echo(
            f"{shelf.suite}: removed {counted(removed, 'run')}, kept {len(shelf.run_keys())}"
        )
    return 0
