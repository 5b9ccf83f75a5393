"""`digline mark`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from digline.cli import shared
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import counted, listed
from digline.queries.answers_to_mark import AnswersToMark
from digline.queries.mark_store import MarkStore
from digline.queries.page_data import PageData
from digline.runs.mark_sheets import SheetReader, blank_sheet
from digline.system.disk import write_whole


@click.command()
@click.argument("file", type=Path)
@shared.suite_option
@click.option("--check", metavar="NAME", help="The check, for --blank and for rows that name none.")
@click.option("--blank", is_flag=True, help="Write FILE, with a run's answers that have no mark.")
@shared.run_option
def command(file: Path, suite: str | None, check: str | None, blank: bool, key: str) -> int:
    """Mark stored answers right or wrong, from the CSV file FILE."""
    suite_store = shared.workspace().pick(suite)
    data, mark_store = PageData(suite_store), MarkStore(suite_store)
    if blank:
        _write_blank(file, data, mark_store, key, check)
        return 0
    if key != "latest":
        raise click.UsageError("--run goes with --blank; in FILE, a column named run gives it")
    if not (marked := SheetReader(data, check).read(file)):
        raise UsageError(f"{file} has no marks: write right or wrong in its column named mark")
    mark_store.put(marked)
    right = sum(is_right for _, is_right in marked)
    click.echo(
        f"marked {counted(len(marked), 'answer')}: {right} right, {len(marked) - right} wrong"
    )
    return 0


def _write_blank(
    file: Path, data: PageData, mark_store: MarkStore, key: str, check: str | None
) -> None:
    if os.path.lexists(file):
        raise UsageError(f"{file} is there already, and may hold marks: give another name")
    run = data.run(key)
    checks = dict.fromkeys(v.check for case in run.cases.values() for v in case.verdicts)
    if check is None or check not in checks:
        raise UsageError(f"--blank needs --check, with one of: {listed(checks, 20)}")
    answers = [answer for _, answer in AnswersToMark(data, run, check).unmarked(mark_store.marks())]
    if not answers:
        raise UsageError(f"run {run.header.key} keeps no answer that has no mark for {check}")
    write_whole(file, [blank_sheet(answers)], private=True)
    click.echo(f"wrote {counted(len(answers), 'answer')} to {file}, which holds case data")
