"""`digline coverage`."""

from __future__ import annotations

import click

from digline.cli import ablation, shared
from digline.driver.channel import AblationRequest


@click.command()
@shared.suite_option
@ablation.cap_options
@shared.json_option
def command(suite: str | None, max_usd: float | None, max_calls: int | None, as_json: bool) -> int:
    """List the instructions of the system prompt whose loss no case notices.

    It runs the application, real tools and all, with instructions dropped on the way to the model.
    """
    suite_store = shared.workspace().pick(suite)
    request = AblationRequest("coverage")
    return ablation.run_and_print(suite_store, request, max_usd, max_calls, as_json)
