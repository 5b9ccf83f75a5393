"""What `digline blame` and `digline coverage` share."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

import click

from digline.cli import shared
from digline.core.basics.refusal import UsageError
from digline.driver import run_ablation
from digline.driver.channel import AblationRequest, Progress
from digline.driver.process import Child
from digline.store.suite_store import SuiteStore

#: Where standard error is no terminal, progress is a line for so many calls.
_CALLS_A_LINE = 100


def cap_options(command: shared.Command) -> shared.Command:
    dollars = click.FloatRange(0, 1e9, min_open=True)
    max_usd: Callable[[shared.Command], shared.Command] = click.option(
        "--max-usd", type=dollars, metavar="X", help="Make no more calls once X dollars are spent."
    )
    max_calls: Callable[[shared.Command], shared.Command] = click.option(
        "--max-calls", type=click.IntRange(1), metavar="N", help="Pay for at most N calls."
    )
    return max_usd(max_calls(command))


def run_and_print(
    suite_store: SuiteStore,
    request: AblationRequest,
    max_usd: float | None,
    max_calls: int | None,
    as_json: bool,
) -> int:
    """The plan and the progress go to standard error, and the result to standard output."""
    keys = suite_store.run_keys()
    baseline = None if keys else suite_store.baseline().run
    header = suite_store.run_file(keys[0]).header() if keys else baseline and baseline.header
    if not header:
        raise UsageError(f"suite {suite_store.suite} has no run and no baseline")
    watcher = _Watcher()
    flags = [f"--digline-max-usd={max_usd}"] if max_usd else []
    reply = run_ablation(suite_store, header, request, flags, max_calls, watcher.look)
    watcher.clear()
    if as_json:
        click.echo(json.dumps(reply))
    elif watcher.result:
        shared.print_lines([watcher.result])
    else:
        shared.print_lines(map(_error_line, reply.get("errors", ())))
    return int(reply["exit_code"])


def _error_line(error: dict[str, Any]) -> str:
    said = ": ".join(filter(None, [error["sentence"], error.get("message")]))
    again = f"\n  to see why: {error['reproduce']}" if "reproduce" in error else ""
    return f"digline: {said}{again}"


class _Watcher:
    """Shows a child's plan and its progress, and keeps its `result`."""

    def __init__(self) -> None:
        self._planned = False
        self._shown = ""
        self._lines = 0
        self.result: str | None = None

    def look(self, child: Child) -> None:
        if child.said.get("plan") and not self._planned:
            self._planned = True
            click.echo(child.said["plan"], err=True)
        self.result = child.said.get("result")
        if self._planned and child.progress:
            self._show(child.progress)

    def _show(self, progress: Progress) -> None:
        line = f"  {progress.done:,} of about {progress.total:,} calls"
        if progress.total == progress.done + 1:  # the total grows once the plan is outrun
            line = f"  {progress.done:,} calls, and not done yet"
        if sys.stderr.isatty() and line != self._shown:
            self._shown = line
            click.echo(f"\r{line}", err=True, nl=False)
        elif not self._shown and progress.done // _CALLS_A_LINE > self._lines:
            self._lines = progress.done // _CALLS_A_LINE
            click.echo(line, err=True)

    def clear(self) -> None:
        if self._shown:
            click.echo(f"\r{' ' * len(self._shown)}\r", err=True, nl=False)
