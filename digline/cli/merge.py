"""`digline merge`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.cli.shared import base_option, json_option, print_reply, workspace
from digline.report import markdown
from digline.report.terminal import summary
from digline.runs.merging import merge
from digline.runs.reviewing import add_reviews
from digline.system import git
from digline.wire.facts import MOST_ROWS
from digline.wire.sessions import session_facts


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--ci", is_flag=True, help="Fail as --digline-ci does.")
@click.option("--markdown", "page", type=Path, metavar="FILE", help="Append a Markdown summary.")
@base_option
@json_option
def command(
    paths: tuple[Path, ...], ci: bool, page: Path | None, base: str | None, as_json: bool
) -> int:
    """Join shards into one run a suite, and exit with the gate's code.

    PATHS are the shards' run files, or folders that hold them. Without any, the latest shards in
    this store are joined.
    """
    stores = workspace().stores
    if base:  # before anything is stored
        git.merge_base(stores[0].project, base)
    session = merge(workspace(), paths, ci=ci)
    session = add_reviews(session, stores, base) if base else session
    lines = [summary.finding_text(orphan.finding) for orphan in session.orphans]
    for result in session.suites:
        lines += summary.suite_lines(result, Path.cwd(), naming_cases=True)
    print_reply(session_facts(session, MOST_ROWS), lines, as_json)
    if page:
        markdown.save(page, session)
    return session.exit_code
