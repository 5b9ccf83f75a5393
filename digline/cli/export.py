"""`digline export`."""

from __future__ import annotations

import click

from digline.cli.shared import suite_option
from digline.queries.exporting import project, project_served


@click.command()
@suite_option
@click.option("--run", "key", metavar="KEY|latest", help="A stored run, in place of the baseline.")
def command(suite: str | None, key: str | None) -> int:
    """Print the baseline or a run with tokens for names, and no case data."""
    click.echo(project(suite) if key is None else project_served(suite, key), nl=False)
    return 0
