"""The options, the store and the printing that several commands use."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from digline import wire
from digline.store.suite_store import Store
from digline.store.workspace import Workspace
from digline.system.console import printable
from digline.wire.facts import ROWS

Command = TypeVar("Command", bound=Callable[..., Any])

suite_option = click.option("--suite", metavar="NAME", help="Needed when there are several.")
run_option = click.option("--run", "key", default="latest", metavar="KEY|latest", help="The run.")
newest_option = click.option(
    "--run", "newest", default="latest", metavar="KEY|latest", help="The newest run to show."
)
base_option = click.option(
    "--base", metavar="REF", help="Say what the baseline approves beyond this git branch's."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, without case data.")


def page_options(rows: str, limit: int | None = ROWS) -> Callable[[Command], Command]:
    """`rows` says what is paged."""
    most = f"Show at most N {rows}" + (f" (default {limit})." if limit else ".")
    skip = f"Skip the first N {rows}."
    with_limit = click.option(
        "--limit", type=click.IntRange(1), default=limit, metavar="N", help=most
    )
    with_offset = click.option(
        "--offset", type=click.IntRange(0), default=0, metavar="N", help=skip
    )
    return lambda command: with_limit(with_offset(command))


def workspace() -> Workspace:
    return Workspace(Path.cwd())


def store() -> Store:
    return workspace().one_store()


def print_facts(facts: wire.Facts) -> None:
    click.echo(json.dumps(wire.plain(facts)))


def print_lines(lines: Iterable[str]) -> None:
    click.echo(printable("\n".join(lines)))


def print_reply(facts: wire.Facts, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        print_facts(facts)
    else:
        print_lines(lines)
