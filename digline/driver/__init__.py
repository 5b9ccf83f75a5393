"""Starts pytest in a child process, and reads its results."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from digline.core.records.documents import Header
from digline.driver.channel import AblationRequest, ChildRequest, TrialRequest
from digline.driver.process import POLL, Child
from digline.store.suite_store import SuiteStore

__all__ = ["run_ablation", "run_in_suite", "run_pytest"]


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
    request = replace(_request_for(suite_store, header, flags), cases=cases, trial=trial)
    return _run(request, suite_store.store.project)


def run_ablation(
    suite_store: SuiteStore,
    header: Header,
    ablation: AblationRequest,
    flags: Sequence[str],
    max_calls: int | None,
    watch: Callable[[Child], None],
) -> dict[str, Any]:
    """Run blame or coverage on the suite that `header` is a run of, and `watch` it meanwhile."""
    request = _request_for(suite_store, header, flags)
    request = replace(request, ablation=ablation, max_calls=max_calls)
    return _run(request, suite_store.store.project, watch)


def _request_for(suite_store: SuiteStore, header: Header, flags: Sequence[str]) -> ChildRequest:
    # With "./" before it, a file's name cannot be taken for a flag or an @file.
    node = f"./{header.source or ''}" + (f"::{header.function}" if header.function else "")
    suite = f"{suite_store.tenant}/{suite_store.suite}"
    return ChildRequest((node, *flags), suite=suite, imports_from_cwd=True)


def _run(
    request: ChildRequest, cwd: Path, watch: Callable[[Child], None] = lambda child: None
) -> dict[str, Any]:
    child = Child(request, cwd)
    try:
        while True:
            try:
                reply = child.poll()
                watch(child)
                if reply:
                    return reply
                time.sleep(POLL)
            except KeyboardInterrupt:
                if request.detached:  # otherwise the terminal has sent the child its own Ctrl-C
                    child.stop()
    finally:
        child.close()
