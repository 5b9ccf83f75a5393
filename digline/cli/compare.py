"""`digline compare`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.cli import shared
from digline.core.lifecycle.projection import load_projection
from digline.core.lifecycle.results import stored_result
from digline.core.records.documents import Run
from digline.report.terminal import stored
from digline.runs.reviewing import add_review, note_deleted_suites
from digline.system.disk import refusing
from digline.wire import Page
from digline.wire.comparisons import comparison_facts


@click.command()
@click.argument("file", required=False, type=Path)
@click.option("--against", type=Path, metavar="FILE", help="The projection to compare FILE with.")
@shared.suite_option
@shared.run_option
@shared.base_option
@shared.page_options("changed cases")
@shared.json_option
def command(
    file: Path | None,
    against: Path | None,
    suite: str | None,
    key: str,
    base: str | None,
    limit: int,
    offset: int,
    as_json: bool,
) -> int:
    """Compare a run with the baseline, and exit with the gate's code.

    With FILE and --against, compare two files from `digline export`. That needs no store.
    """
    if file and against and not (suite or base) and key == "latest":
        result = stored_result(_projection(file), _projection(against))
    elif file or against:
        raise click.UsageError(
            "FILE and --against FILE go together, and without --suite, --run or --base. "
            "For two stored runs, use `digline diff`"
        )
    else:
        result = shared.workspace().pick(suite).result(key)
        result = note_deleted_suites(add_review(result, base), base) if base else result
    page = Page(offset, limit)
    shared.print_reply(
        comparison_facts(result, page), stored.comparison_lines(result, page), as_json
    )
    return result.exit_code


def _projection(path: Path) -> Run:
    with refusing("read", path), path.open("rb") as lines:
        return load_projection(lines, path)
