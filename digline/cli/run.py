"""`digline run`."""

from __future__ import annotations

import json

import click

from digline.cli.shared import json_option
from digline.driver import run_pytest


@click.command(context_settings={"ignore_unknown_options": True})
@json_option
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def command(as_json: bool, pytest_args: tuple[str, ...]) -> int:
    """Run pytest, and exit with the gate's code."""
    record = run_pytest(pytest_args, quiet=as_json)
    if as_json:
        click.echo(json.dumps(record))
    return int(record["exit_code"])
