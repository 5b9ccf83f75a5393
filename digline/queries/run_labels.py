"""What tells one try from the next, wherever runs are listed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from digline.core.analysis.run_changes import model_of, run_changes
from digline.core.records.documents import Header
from digline.queries.page_data import PageData
from digline.store.suite_store import SuiteStore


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
    before = dict(pairwise(every))
    needed = sorted({*keys, *(before[key] for key in keys if key in before)})
    headers = {entry.key: entry.header for entry in data.entries(needed) if entry.header}
    code = {key: data.code(key) for key in headers}
    labels = dict.fromkeys(keys, RunLabel())
    for key in headers.keys() & labels.keys():
        differs: list[str] = []
        if (older := before.get(key)) in headers:
            differs = run_changes(headers[key], headers[older], code[key], code[older])
        labels[key] = label_of(headers[key], differs)
    return labels


def run_notes(suite_stores: Sequence[SuiteStore], keys: Collection[str]) -> dict[str, str]:
    """The notes of these runs by key, for the person at the terminal."""
    notes = {}
    for data in map(PageData, suite_stores):
        for key, header, _, _ in data.entries([key for key in data.run_keys() if key in keys]):
            if header and header.note:
                notes[key] = header.note
    return notes
