"""`digline names`."""

from __future__ import annotations

import click

from digline.cli.shared import store
from digline.core.basics.refusal import RefusedError
from digline.core.gate.suite import FINE, REFUSED
from digline.store.case_data.name_table import look_up
from digline.store.case_data.viewing_log import viewings
from digline.system.console import printable

# A token can begin with a hyphen, even with "-h".
_TAKES_A_TOKEN = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@click.group()
def command() -> None:
    """Resolve and erase the tokens of projections, and list disclosures."""


@command.command(context_settings=_TAKES_A_TOKEN)
@click.argument("token")
def resolve(token: str) -> int:
    """Print the name that TOKEN stands for."""
    name_table, name = look_up(store(), token)
    click.echo(
        f"a {name.kind} of {name_table.suite_store.tenant}/{name_table.suite_store.suite}:",
        err=True,
    )
    click.echo(printable(name.text))
    return FINE


@command.command(context_settings=_TAKES_A_TOKEN)
@click.argument("token")
def erase(token: str) -> int:
    """Forget for good what TOKEN stands for."""
    name_table, name = look_up(store(), token)
    name_table.erase(token)
    click.echo(f"erased a {name.kind}; runs and baselines that hold the name are as they were")
    return FINE


@command.command("disclosures")
def list_disclosures() -> int:
    """List who saw which case in clear: when, who, suite, run, token and why."""
    entries = list(viewings(store()))
    for entry in entries:
        if isinstance(entry, RefusedError):
            click.echo(f"digline: {entry}", err=True)
        else:
            suite = f"{entry.tenant}/{entry.suite}"
            cells = entry.at, entry.reader, suite, entry.run, entry.token, entry.reason
            click.echo("\t".join(printable(" ".join(cell.split())) for cell in cells))
    if not entries:
        click.echo("no case has been disclosed", err=True)
    return REFUSED if any(isinstance(entry, RefusedError) for entry in entries) else FINE
