"""`digline compare`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.cli import shared
from digline.core.comparison import compare
from digline.core.documents import Run
from digline.core.projection import load_projection
from digline.report import stored
from digline.system.disk import refusing
from digline.wire import Page
from digline.wire.comparisons import comparison_facts


@click.command()
@click.argument("file", required=False, type=Path)
@click.option("--against", type=Path, metavar="FILE", help="The projection to compare FILE with.")
@shared.suite_option
@shared.run_option
@shared.page_options("changed cases")
@shared.json_option
def command(
    file: Path | None,
    against: Path | None,
    suite: str | None,
    key: str,
    limit: int,
    offset: int,
    as_json: bool,
) -> int:
    """Compare a run with the baseline, and exit with the gate's code.

    With FILE and --against, compare two files from `digline export`. That needs no store.
    """
    if file and against and not suite and key == "latest":
        suite_store, run = None, _projection(file)
        comparison = compare(run, _projection(against))
    elif file or against:
        raise click.UsageError(
            "FILE and --against FILE go together, and without --suite or --run. "
            "For two stored runs, use `digline diff`"
        )
    else:
        suite_store = shared.store().pick(suite)
        run = suite_store.run(key)
        comparison = compare(run, suite_store.baseline().run)
    page = Page(offset, limit)
    lines = stored.comparison_lines(run, comparison, suite_store, page)
    shared.print_reply(comparison_facts(comparison, suite_store, page), lines, as_json)
    return comparison.exit_code


def _projection(path: Path) -> Run:
    with refusing("read", path), path.open("rb") as lines:
        return load_projection(lines, path)
