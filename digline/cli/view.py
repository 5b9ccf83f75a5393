"""`digline view`."""

from __future__ import annotations

import click

from digline.cli.shared import store
from digline.view.server import Viewer


@click.command()
@click.option(
    "--host", default="127.0.0.1", help="The address to bind. Any but loopback is projected."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="0 picks a free one. By default 7373, or a free one if that is taken.",
)
@click.option("--projected", is_flag=True, help="Show tokens for names, and no case data.")
@click.option(
    "--reader",
    "readers",
    multiple=True,
    metavar="NAME",
    help="Print a link with which NAME can ask to see a case in clear. Repeatable.",
)
@click.option("--allow-promote", is_flag=True, help="Let the page promote a run.")
@click.option("--allow-mark", is_flag=True, help="Let the page mark answers right or wrong.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def command(
    host: str,
    port: int | None,
    projected: bool,
    readers: tuple[str, ...],
    allow_promote: bool,
    allow_mark: bool,
    no_browser: bool,
) -> int:
    """Browse runs, comparisons and answers."""
    viewer = Viewer(
        store(),
        host,
        projected=projected,
        readers=readers,
        promoting=allow_promote,
        marking=allow_mark,
    )
    with viewer.bind(port) as listener:
        links = viewer.links(listener)
        for reader, link in links.items():
            click.echo(link if reader is None else f"{link} for {reader}")
        shown = "projected" if viewer.projected else "in clear"
        click.echo(f"digline: serving {viewer.store.root} {shown}; Ctrl-C stops", err=True)
        viewer.serve(listener, browse=None if no_browser else links[None])
    return 0
