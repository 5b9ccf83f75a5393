"""`digline merge`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from digline.cli.shared import store
from digline.core.comparison import gravest
from digline.report import summary
from digline.report.failure import printable
from digline.store.merging import merge


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--ci", is_flag=True, help="Fail as --digline-ci does.")
def command(paths: tuple[Path, ...], ci: bool) -> int:
    """Join shards into one run a suite, and exit with the gate's code.

    PATHS are the shards' run files, or folders that hold them. Without any, the latest shards in
    this store are joined.
    """
    merged = merge(store(), paths, ci=ci)
    for run, comparison in merged:
        file = os.path.relpath(store().project / (run.header.source or ""))
        click.echo(summary.headline(comparison))
        lines = [*summary.red_cases(comparison), *summary.details(comparison)]
        for line in [*lines, summary.next_command(run, comparison, file)]:
            click.echo(f"  {printable(line)}")
    return gravest([comparison.exit_code for _, comparison in merged])
