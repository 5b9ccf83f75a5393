"""`digline init`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.suites.starter import write_starter
from digline.system.shell import quoted


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--toml/--python", default=False, help="The kind of suite. Python is the default.")
@click.option("--name", default="support", show_default=True, help="The suite's name.")
def command(folder: Path, toml: bool, name: str) -> int:
    """Write a small working suite into FOLDER. No file is ever overwritten."""
    paths = write_starter(folder, name, toml=toml)
    for path in paths:
        click.echo(f"wrote {path}")
    click.echo(f"run it: pytest {quoted(str(paths[0]))}")
    return 0
