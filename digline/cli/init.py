"""`digline init`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.store.location import repository_of
from digline.suites.starter import write_starter
from digline.system.paths import relative
from digline.system.shell import quoted


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--toml/--python", default=False, help="The kind of suite. Python is the default.")
@click.option("--name", default="support", show_default=True, help="The suite's name.")
@click.option(
    "--ci", is_flag=True, help="Also write GitHub Actions jobs: the gate, and a nightly live run."
)
def command(folder: Path, toml: bool, name: str, ci: bool) -> int:
    """Write a small working suite into FOLDER. No file is ever overwritten."""
    top = Path(relative(repository_of(folder.absolute()) or Path.cwd(), Path.cwd()))
    paths = write_starter(folder, name, toml=toml, repository=top if ci else None)
    for path in paths:
        click.echo(f"wrote {path}")
    click.echo(f"run it: pytest {quoted(str(paths[0]))}")
    if ci:
        click.echo("the jobs install requirements.txt: list digline there, or edit that step")
    click.echo("to keep suites out of a bare pytest, add this to pytest's settings:")
    click.echo('  addopts = -m "not digline"    # `pytest -m digline` then runs them')
    return 0
