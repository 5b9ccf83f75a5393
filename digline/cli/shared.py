"""The options and the store that several commands use."""

from __future__ import annotations

from pathlib import Path

import click

from digline.store.shelf import Store

suite_option = click.option("--suite", metavar="NAME", help="Needed when there are several.")
run_option = click.option("--run", "key", default="latest", metavar="KEY|latest", help="The run.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, without case data.")


def store() -> Store:
    return Store.near(Path.cwd())
