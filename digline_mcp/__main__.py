"""`digline-mcp`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from digline.core.gate.suite import REFUSED
from digline.driver.root import Root


@click.command()
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder in which you run pytest. Default: this one.",
)
@click.option(
    "--idle-timeout",
    type=click.FloatRange(0, min_open=True),
    default=300,
    metavar="SECONDS",
    help="Stop a pytest that hangs for this long outside a case's calls. Default: 300.",
)
def serve(root: Path, idle_timeout: float) -> None:
    """Let an agent run and read digline suites, over MCP on standard input and output."""
    from digline_mcp.server import build

    build(Root(root), idle_timeout).run("stdio")


def main() -> None:
    try:
        serve.main(prog_name="digline-mcp", standalone_mode=False)
    except click.ClickException as exc:
        exc.show()
        sys.exit(REFUSED)
    except click.Abort:
        pass


if __name__ == "__main__":
    main()
