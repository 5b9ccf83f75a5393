"""Baselines whose suite has gone, which would otherwise stop gating in silence."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from digline.core.comparison import GOT_WORSE, NOT_JUDGED, REFUSED, Finding
from digline.core.refusal import RefusedError, describe
from digline.store.shelf import Shelf, Store


@dataclass(frozen=True)
class Orphan:
    """`file` is the suite's, or else the baseline's. A finding with exit code 0 only announces."""

    shelf: Shelf
    file: str
    finding: Finding


def find_orphans(
    store: Store,
    declared: Collection[tuple[str, str]],
    whole: Collection[str] = (),
    skipped: Collection[str] = (),
    *,
    ci: bool,
) -> Iterator[Orphan]:
    """`declared` are the suites that exist, `whole` and `skipped` the files so collected."""
    for shelf in store.shelves():
        if (shelf.tenant, shelf.suite) in declared:
            continue
        path = shelf.baseline_path.relative_to(store.project).as_posix()
        try:
            header = shelf.baseline_header()
        except RefusedError as exc:
            sentence = f"the baseline of {shelf.suite} cannot be read"
            yield Orphan(shelf, path, Finding("damaged", sentence, REFUSED, describe(exc)))
            continue
        if header is None or header.source is None:
            continue
        source = header.source
        way = f"delete {path}, rename it after a renamed suite, or promote a moved one"
        if not (store.project / source).exists():
            sentence = f"suite {shelf.suite} has a baseline, and its file {source} is gone: {way}"
            yield Orphan(shelf, path, Finding("orphan", sentence, GOT_WORSE))
        elif source in whole:
            sentence = (
                f"suite {shelf.suite} has a baseline, and {source} no longer declares it: {way}"
            )
            yield Orphan(shelf, source, Finding("orphan", sentence, GOT_WORSE))
        elif any(source == skip or source.startswith(f"{skip}/") for skip in skipped):
            sentence = f"pytest skipped suite {shelf.suite} with its file, {source}"
            yield Orphan(shelf, source, Finding("skipped", sentence, NOT_JUDGED if ci else 0))
        elif ci:
            sentence = f"suite {shelf.suite} has a baseline, and did not run"
            yield Orphan(shelf, source, Finding("not run", sentence, 0))
