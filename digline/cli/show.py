"""`digline show`."""

from __future__ import annotations

import json

import click

from digline import wire
from digline.cli.shared import json_option, run_option, store, suite_option
from digline.core.comparison import compare
from digline.report import summary
from digline.report.failure import table
from digline.report.phrases import change_phrase


@click.command()
@suite_option
@run_option
@json_option
def command(suite: str | None, key: str, as_json: bool) -> int:
    """Show a stored run."""
    shelf = store().pick(suite)
    stored = shelf.run(key)
    if as_json:
        click.echo(json.dumps(wire.run_facts(stored)))
        return 0
    comparison = compare(stored, shelf.baseline().run)
    click.echo(f"{summary.headline(comparison)} (run {stored.header.key})")
    for case in comparison.cases:
        click.echo(f"{case.result.id}: {case.outcome}")
        for line in table([(change.rule.name, change_phrase(change)) for change in case.changes]):
            click.echo(line)
    return 0
