"""`digline report`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from digline.cli.shared import base_option, run_option, suite_option, workspace
from digline.core.basics.refusal import UsageError
from digline.core.lifecycle.results import SessionResult, stored_result
from digline.queries.page_data import PageData, ProjectedPageData
from digline.report.html.document import report, save
from digline.runs.reviewing import add_reviews


@click.command()
@suite_option
@run_option
@base_option
@click.option("--projected", is_flag=True, help="Show tokens for names, and no case data.")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write, in place of standard output.",
)
def command(
    suite: str | None, key: str, base: str | None, projected: bool, output: Path | None
) -> int:
    """Write a run beside the baseline as one self-contained HTML file."""
    if output is None and sys.stdout.isatty():
        raise UsageError("say where the report goes, as in: digline report -o report.html")
    if projected and base:
        raise UsageError("--base names cases and shows their answers, so it cannot be --projected")
    suite_store = workspace().pick(suite)
    data = (ProjectedPageData if projected else PageData)(suite_store)
    result = stored_result(
        data.run(key), data.baseline(), None if projected else suite_store.store.root
    )
    session = SessionResult((result,))
    page = report(add_reviews(session, [suite_store.store], base) if base else session, [data])
    if output:
        save(output, page, private=not projected)
    else:
        click.echo(page, nl=False)
    return 0
