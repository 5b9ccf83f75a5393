"""Removes old runs."""

from __future__ import annotations

from collections.abc import Sequence

from digline.core.baselines import origin_runs
from digline.store.suite_store import SuiteStore
from digline.system.disk import refusing, when_free


def prune(suite_stores: Sequence[SuiteStore], keep: int) -> list[int]:
    """Keep each suite's newest runs and those of its baseline, and return how many each lost."""
    # A baseline that cannot be read may name any run, so all are read before a file is removed.
    approved = [suite_store.baseline().run for suite_store in suite_stores]
    removed = []
    for suite_store, baseline in zip(suite_stores, approved, strict=True):
        promoted = origin_runs(baseline) if baseline else set()
        keys = [key for key in suite_store.run_keys()[keep:] if key not in promoted]
        for key in keys:
            with refusing("remove", path := suite_store.run_file(key).path):
                when_free(path.unlink)
        removed.append(len(keys))
    return removed
