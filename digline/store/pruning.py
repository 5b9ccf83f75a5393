"""Removes old runs."""

from __future__ import annotations

from collections.abc import Sequence

from digline.store.shelf import Shelf
from digline.system.disk import refusing


def prune(shelves: Sequence[Shelf], keep: int) -> list[int]:
    """Keep each suite's newest runs and its baseline's, and return how many each lost."""
    # A baseline that cannot be read may name any run, so all are read before a file is removed.
    approved = [shelf.baseline().run for shelf in shelves]
    removed = []
    for shelf, baseline in zip(shelves, approved, strict=True):
        keys = [k for k in shelf.run_keys()[keep:] if not baseline or k != baseline.header.key]
        for key in keys:
            with refusing("remove", path := shelf.run_file(key).path):
                path.unlink()
        removed.append(len(keys))
    return removed
