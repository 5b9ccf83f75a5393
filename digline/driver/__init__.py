"""Starts pytest in a child process, and reads its results."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from digline.driver.channel import Request
from digline.driver.process import POLL, Child

__all__ = ["run_pytest"]


def run_pytest(
    arguments: Sequence[str],
    *,
    quiet: bool = False,
    cwd: Path | None = None,
    suite: str | None = None,
) -> dict[str, Any]:
    """Run pytest for a person, and return what wire makes of it.

    :param quiet: Discard pytest's own output.
    :param suite: Run only the suite with this name, which may be "tenant/name[variant]".
    """
    child = Child(Request(tuple(arguments), suite=suite, detached=quiet), cwd or Path.cwd())
    try:
        while True:
            try:
                if reply := child.poll():
                    return reply
                time.sleep(POLL)
            except KeyboardInterrupt:
                if quiet:  # otherwise the terminal has sent the child its own Ctrl-C
                    child.stop()
    finally:
        child.close()
