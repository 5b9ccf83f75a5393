"""What tells one try from the next, wherever runs are listed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from digline.core.analysis.run_changes import model_of, run_changes
from digline.core.records.documents import Header
from digline.queries.page_data import PageData
from digline.store.suite_store import SuiteStore

_MOST_TRIES = 50


class RunLabel(NamedTuple):
    """A run's `note`, which is case data, its `model`, and what `differs` from the run before.

    `commit` ends in "+" when the tree had changes on top of it.
    """

    note: str | None = None
    commit: str | None = None
    model: str | None = None
    differs: tuple[str, ...] = ()


def label_of(header: Header, differs: Sequence[str] = ()) -> RunLabel:
    commit = header.commit and header.commit[:12] + ("+" if header.changes else "")
    return RunLabel(header.note, commit, model_of(header.settings), tuple(differs))


def run_labels(data: PageData, keys: Sequence[str]) -> dict[str, RunLabel]:
    """By key. A run that cannot be read has an empty label."""
    every = data.run_keys()
    before = {key: older for key in keys if (older := _run_before(data, every, key))}
    needed = sorted({*keys, *before.values()})
    headers = {entry.key: entry.header for entry in data.entries(needed) if entry.header}
    code = {key: data.code(key) for key in headers}
    labels = dict.fromkeys(keys, RunLabel())
    for key in headers.keys() & labels.keys():
        differs: list[str] = []
        if (older := before.get(key)) in headers:
            differs = run_changes(headers[key], headers[older], code[key], code[older])
        labels[key] = label_of(headers[key], differs)
    return labels


def _run_before(data: PageData, every: Sequence[str], key: str) -> str | None:
    """A whole run is set beside the last whole one, since a quick try of it may lie between."""

    def is_whole(key: str) -> bool:
        return is_whole_run(data.entries([key])[0].header)

    place = every.index(key) + 1 if key in every else len(every)
    older = every[place : place + _MOST_TRIES]
    whole = filter(is_whole, older) if older and is_whole(key) else iter(())
    return next(whole, older[0] if older else None)


def is_whole_run(header: Header | None) -> bool:
    """Whether a run is neither partial, quick, unfinished nor damaged."""
    summary = header.summary if header and not header.quick else None
    return summary is not None and not summary.counts.keys() & {"deselected", "pending"}


def run_notes(suite_stores: Sequence[SuiteStore], keys: Collection[str]) -> dict[str, str]:
    """The notes of these runs by key, for the person at the terminal."""
    notes = {}
    for data in map(PageData, suite_stores):
        for key, header, _, _ in data.entries([key for key in data.run_keys() if key in keys]):
            if header and header.note:
                notes[key] = header.note
    return notes
