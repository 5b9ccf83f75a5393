"""`digline init`."""

from __future__ import annotations

from pathlib import Path

import click

from digline.store.location import repository_of
from digline.suites.starter import find_suite, job_files, suite_files, write_new_files
from digline.system.paths import relative
from digline.system.shell import quoted


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--toml/--python", default=None, help="The kind of suite. Python is the default.")
@click.option("--name", help="The suite's name.  [default: support]")
@click.option(
    "--ci",
    is_flag=True,
    help="Write GitHub Actions jobs: the gate, and a nightly live run. "
    "If FOLDER has a suite, no other is written unless you give its name or kind.",
)
def command(folder: Path, toml: bool | None, name: str | None, ci: bool) -> int:
    """Write a small working suite into FOLDER. No file is ever overwritten."""
    existing = find_suite(folder) if ci and toml is None and name is None else None
    name = "support" if name is None else name
    files = {} if existing else suite_files(folder, name, toml=bool(toml))
    if ci:
        repository = repository_of(folder.absolute()) or Path.cwd()
        files |= job_files(Path(relative(repository, Path.cwd())))
    write_new_files(files)
    for path in files:
        click.echo(f"wrote {path}")
    if existing:
        click.echo(f"wrote no suite, as there is {existing}")
    else:
        click.echo(f"run it: pytest {quoted(str(next(iter(files))))}")
    if ci:
        click.echo(
            "the jobs install requirements.txt: list digline's git URL or wheel there, since the "
            "`digline` on the package index is another program"
        )
        click.echo("they pass the secret OPENAI_API_KEY: add what else your application needs")
    click.echo("to keep suites out of a bare pytest, add this to pytest's settings:")
    click.echo('  addopts = -m "not digline"    # `pytest -m digline` then runs them')
    return 0
