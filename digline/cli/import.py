"""`digline import`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.cli.shared import print_lines
from digline.core.basics.refusal import UsageError
from digline.importing.importer import ImportOptions, import_logs
from digline.importing.summary import summary_lines


@click.command()
@click.argument("logs", nargs=-1, required=True, type=Path, metavar="FILE...")
@click.option("--into", required=True, type=Path, metavar="FILE", help="The .jsonl to add to.")
@click.option("--var", metavar="NAME", help="Put the last user message in this var, not in a turn.")
@click.option("--trace", "traces", multiple=True, metavar="ID", help="Take only this trace.")
@click.option("--sample", type=click.IntRange(min=1), metavar="N", help="Take N traces at random.")
@click.option("--seed", type=int, default=0, metavar="N", help="Draw another sample.")
@click.option("--keep-pii", is_flag=True, help="Leave personal data as it is.")
def command(
    logs: tuple[Path, ...],
    into: Path,
    var: str | None,
    traces: tuple[str, ...],
    sample: int | None,
    seed: int,
    keep_pii: bool,
) -> int:
    """Make a case of each trace in production logs.

    Reads OpenTelemetry's JSON, with the GenAI conventions or OpenInference's, and JSON Lines of
    chat messages.
    """
    options = ImportOptions(var=var, traces=traces, sample=sample, seed=seed, keep_pii=keep_pii)
    result = import_logs(logs, into, options)
    print_lines(summary_lines(result, into, options))
    if not (result.added or result.already_there):
        raise UsageError("the files hold no conversation to import")
    return 0
