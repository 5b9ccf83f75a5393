"""Removes old runs."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from digline.core.basics.refusal import RefusedError
from digline.core.formats.baselines import origin_runs
from digline.core.lifecycle.modes import is_unfinished, run_to_resume
from digline.store.run_files.run_lock import is_locked, remove_run
from digline.store.suite_store import SuiteStore


def prune(suite_stores: Sequence[SuiteStore], keep: int) -> list[int]:
    """Keep each suite's newest runs and those still in use, and return how many each lost."""
    # A baseline that cannot be read may name any run, so all are read before a file is removed.
    approved = [suite_store.baseline().run for suite_store in suite_stores]
    removed = []
    for suite_store, baseline in zip(suite_stores, approved, strict=True):
        promoted = origin_runs(baseline) if baseline else set()
        needed = promoted | _unfinished(suite_store)
        keys = [key for key in suite_store.run_keys()[keep:] if key not in needed]
        for key in keys:
            remove_run(suite_store.run_file(key).path)
        removed.append(len(keys))
    return removed


def _unfinished(suite_store: SuiteStore) -> set[str]:
    """The runs that are being made, and those that --digline-resume would take up."""
    keys = suite_store.run_keys()
    kept = {key for key in keys if is_locked(suite_store.run_file(key).path)}
    shards: dict[tuple[int, int] | None, list[str]] = {}
    for key in keys:
        with contextlib.suppress(RefusedError):  # a damaged run cannot be resumed
            shards.setdefault(suite_store.run_file(key).first_header().shard, []).append(key)
    for shard, newest_first in shards.items():
        with contextlib.suppress(RefusedError):
            run = run_to_resume(map(suite_store.run, newest_first), shard)
            if run and is_unfinished(run):
                kept.add(run.header.key)
    return kept
