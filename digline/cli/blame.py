"""`digline blame`."""

from __future__ import annotations

import click

from digline.ablation.blame import red_run
from digline.cli import ablation, shared
from digline.driver.channel import AblationRequest


@click.command()
@shared.suite_option
@click.option("--run", "key", metavar="KEY|latest", help="The run (default: the latest red one).")
@ablation.cap_options
@shared.json_option
def command(
    suite: str | None, key: str | None, max_usd: float | None, max_calls: int | None, as_json: bool
) -> int:
    """Name the edit of a request that broke each case of a red run.

    It runs the application, with some of the edits undone on the way to the model.
    """
    suite_store = shared.workspace().pick(suite)
    request = AblationRequest("blame", red_run(suite_store, key).run.header.key)
    return ablation.run_and_print(suite_store, request, max_usd, max_calls, as_json)
