"""The `digline` command. Each subcommand is the `command` of the module with its name."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from digline import wire
from digline.core.basics.refusal import Failure, describe
from digline.core.gate.suite import NOT_JUDGED
from digline.system import stdio
from digline.system.console import printable
from digline.system.disk import refusing
from digline.wire.advice import commands

COMMANDS = (
    *("init", "run", "list", "show", "compare", "diff", "history", "report", "export", "names"),
    *("view", "merge", "prune", "mark", "agreement", "import", "blame", "coverage"),
)


class _Commands(click.Group):
    """Imports only the command that was typed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"digline.cli.{cmd_name}").command
        command.name = cmd_name
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["--help", "-h"]})
@click.option(
    "-C",
    "folders",
    multiple=True,
    type=Path,
    metavar="DIR",
    help="Work as if started in DIR.",
)
@click.version_option(package_name="digline-harness", message="digline %(version)s")
def digline(folders: tuple[Path, ...]) -> None:
    """A regression gate for LLM applications.

    Exits 0 fine, 1 worse, 2 could not be judged, 64 refused, 70 digline itself failed.
    """
    for folder in folders:
        with refusing("enter", folder):
            os.chdir(folder)


def execute(arguments: Sequence[str]) -> int:
    """Do what a command line says, and give its exit code."""
    start = Path.cwd()
    try:
        return int(digline.main(arguments, "digline", standalone_mode=False) or 0)
    except click.Abort:
        return NOT_JUDGED
    except click.ClickException as exc:
        exc.show()
        failure = Failure("the command line is wrong: standard error says how")
    except Exception as exc:
        failure = describe(exc)
        if "--json" not in arguments:
            click.echo(printable(f"digline: {failure}"), err=True)
    as_a_person = (argument for argument in arguments if argument != "--json")
    reply = wire.refusal_reply(failure, commands.command(start, *as_a_person))
    if "--json" in arguments:
        click.echo(json.dumps(wire.plain(reply)))
    return reply.exit_code


def main() -> None:
    stdio.harden()
    sys.exit(execute(sys.argv[1:]))
