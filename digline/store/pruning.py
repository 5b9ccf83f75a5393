"""Removes old runs, and the recordings that only those needed."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from digline.core.basics.refusal import RefusedError
from digline.core.lifecycle.modes import is_unfinished, run_to_resume
from digline.store.recordings.local import CaseFolder
from digline.store.recordings.old_runs import promoted_runs
from digline.store.recordings.pack_names import PackName
from digline.store.run_files.run_lock import is_locked, remove_run
from digline.store.suite_store import SuiteStore


class Pruned(NamedTuple):
    """How many runs a suite lost, and how many files of recordings."""

    runs: int
    packs: int


def prune(suite_stores: Sequence[SuiteStore], keep: int) -> list[Pruned]:
    """Keep each suite's newest runs and those still in use, with the recordings that they need."""
    # A baseline that cannot be read may name any run, so all are read before a file is removed.
    for suite_store in suite_stores:
        suite_store.baseline()
    promoted = list(map(promoted_runs, suite_stores))
    pruned = []
    for suite_store, runs in zip(suite_stores, promoted, strict=True):
        needed = runs | _unfinished(suite_store)
        every = suite_store.run_keys()
        keys = [key for key in every[keep:] if key not in needed]
        for key in keys:
            remove_run(suite_store.run_file(key).path)
        pruned.append(Pruned(len(keys), _prune_recordings(suite_store, every[:keep])))
    return pruned


def _prune_recordings(suite_store: SuiteStore, newest: Sequence[str]) -> int:
    """A pack stays if a kept run paid for it, or replayed any call of it.

    So does one that is later than any of the `newest` runs: blame and coverage store no run.
    """
    folders = [(each, each.names()) for each in CaseFolder.every(suite_store.recordings_folder)]
    keys = set(suite_store.run_keys())  # listed second, so it has a run that has just begun
    replayed: dict[str, set[str]] = {}
    for key in keys if folders else ():
        for case_id, recording in suite_store.run_file(key).recordings():
            replayed.setdefault(case_id, set()).add(recording)
    needed = {
        CaseFolder.of(suite_store.recordings_folder, id).path: replayed[id] for id in replayed
    }
    removed = 0
    for folder, names in folders:
        for name in names:
            is_kept = name.run in keys or (newest and name.run > newest[-1])
            if not is_kept and not _holds_any(folder, name, needed.get(folder.path, ())):
                folder.remove(name)
                removed += 1
    return removed


def _holds_any(folder: CaseFolder, name: PackName, recordings: Collection[str]) -> bool:
    with contextlib.suppress(RefusedError):  # a damaged pack is of no use
        pack = folder.load(name) if any(map(name.may_hold, recordings)) else None
        return pack is not None and any(each in recordings for each in pack.recordings())
    return False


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
