"""The `digline` command. Each subcommand is the `command` of the module with its name."""

from __future__ import annotations

import json
import sys
from importlib import import_module

import click

from digline import wire
from digline.core.comparison import BUG, REFUSED
from digline.core.refusal import RefusedError, describe

COMMANDS = (
    *("init", "run", "list", "show", "compare", "diff", "history", "report", "export", "names"),
    *("view", "merge", "prune"),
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


@click.group(cls=_Commands)
def digline() -> None:
    """A regression gate for LLM applications.

    Exits 0 fine, 1 worse, 2 could not be judged, 64 refused, 70 digline itself failed.
    """


def main() -> None:
    try:
        code = digline.main(standalone_mode=False)
    except click.ClickException as exc:
        exc.show()
        code = REFUSED
    except Exception as exc:
        failure = describe(exc)
        if "--json" in sys.argv:
            click.echo(json.dumps({"error": wire.failure_facts(failure)}))
        else:
            click.echo(f"digline: {failure}", err=True)
        code = REFUSED if isinstance(exc, RefusedError) else BUG
    sys.exit(code)
