"""`digline run`."""

from __future__ import annotations

import json

import click

from digline.cli.shared import json_option
from digline.driver import run_pytest
from digline.system.console import printable


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@json_option
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def command(as_json: bool, pytest_args: tuple[str, ...]) -> int:
    """Run pytest, and exit with the gate's code."""
    reply = run_pytest(pytest_args, quiet=as_json)
    if as_json:
        click.echo(json.dumps(reply))
    elif not reply["suites"]:  # pytest may have said nothing, as when it crashed
        for error in reply.get("errors", ())[:1]:
            click.echo(printable(f"digline: {reply['verdict']}: {error['sentence']}"), err=True)
    return int(reply["exit_code"])
