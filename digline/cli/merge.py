"""`digline merge`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import click

from digline.cli.shared import json_option, print_reply, store
from digline.report import markdown, summary
from digline.store.merging import Merged, merge
from digline.store.orphans import find_orphans
from digline.wire import Page
from digline.wire.comparisons import comparison_facts
from digline.wire.facts import MOST_ROWS
from digline.wire.sessions import session_facts


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--ci", is_flag=True, help="Fail as --digline-ci does.")
@click.option("--markdown", "page", type=Path, metavar="FILE", help="Write a Markdown summary.")
@json_option
def command(paths: tuple[Path, ...], ci: bool, page: Path | None, as_json: bool) -> int:
    """Join shards into one run a suite, and exit with the gate's code.

    PATHS are the shards' run files, or folders that hold them. Without any, the latest shards in
    this store are joined.
    """
    merged = merge(store(), paths, ci=ci)
    suites = [comparison_facts(m.comparison, m.suite_store, Page(limit=MOST_ROWS)) for m in merged]
    orphans = list(
        find_orphans(store(), [(m.suite_store.tenant, m.suite_store.suite) for m in merged], ci=ci)
    )
    facts = session_facts((), (), suites, orphans)
    lines = [summary.finding_text(orphan.finding) for orphan in orphans]
    print_reply(facts, [*lines, *(line for each in merged for line in _lines(each))], as_json)
    if page:
        markdown.save(page, facts)
    return facts.exit_code


def _lines(merged: Merged) -> Iterator[str]:
    suite_store, run, comparison = merged
    file = os.path.relpath(suite_store.store.project / (run.header.source or ""))
    yield summary.headline(comparison)
    lines = [*summary.red_cases(comparison), *summary.details(comparison)]
    yield from (f"  {line}" for line in [*lines, summary.next_command(run, comparison, file)])
