"""Starts pytest in a child process, and reads its results."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from digline.core.records.documents import Header
from digline.driver.channel import ChildRequest, TrialRequest
from digline.driver.process import POLL, Child
from digline.store.suite_store import SuiteStore

__all__ = ["run_in_suite", "run_pytest"]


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
    return _run(ChildRequest(tuple(arguments), suite=suite, detached=quiet), cwd or Path.cwd())


def run_in_suite(
    suite_store: SuiteStore,
    header: Header,
    flags: Sequence[str] = (),
    *,
    cases: tuple[str, ...] | None = None,
    trial: TrialRequest | None = None,
) -> dict[str, Any]:
    """Run pytest quietly on the one suite that `header` is a run of, or on these `cases` of it."""
    # With "./" before it, a file's name cannot be taken for a flag or an @file.
    node = f"./{header.source or ''}" + (f"::{header.function}" if header.function else "")
    suite = f"{suite_store.tenant}/{suite_store.suite}"
    request = ChildRequest(
        (node, *flags), suite=suite, cases=cases, imports_from_cwd=True, trial=trial
    )
    return _run(request, suite_store.store.project)


def _run(request: ChildRequest, cwd: Path) -> dict[str, Any]:
    child = Child(request, cwd)
    try:
        while True:
            try:
                if reply := child.poll():
                    return reply
                time.sleep(POLL)
            except KeyboardInterrupt:
                if request.detached:  # otherwise the terminal has sent the child its own Ctrl-C
                    child.stop()
    finally:
        child.close()
