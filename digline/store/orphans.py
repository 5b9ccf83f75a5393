"""Baselines whose suite has gone, which would otherwise stop gating in silence."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from digline.core.comparison import GOT_WORSE, NOT_JUDGED, REFUSED, Finding
from digline.core.refusal import RefusedError, describe
from digline.core.results import Orphan
from digline.store.suite_store import Store


def find_orphans(
    store: Store,
    declared: Collection[tuple[str, str]],
    whole: Collection[str] = (),
    skipped: Collection[str] = (),
    *,
    ci: bool,
) -> Iterator[Orphan]:
    """`declared` are the suites that exist, `whole` and `skipped` the files so collected."""
    for suite_store in store.suites():
        name = suite_store.suite
        if (suite_store.tenant, name) in declared:
            continue
        path = suite_store.baseline_path.relative_to(store.project).as_posix()
        try:
            header = suite_store.baseline_header()
        except RefusedError as exc:
            sentence = f"the baseline of {name} cannot be read"
            yield Orphan(path, Finding("damaged", sentence, REFUSED, describe(exc)), store.project)
            continue
        if header is None or header.source is None:
            continue
        source = header.source
        way = f"delete {path}, rename it after a renamed suite, or promote a moved one"
        if not (store.project / source).exists():
            sentence = f"suite {name} has a baseline, and its file {source} is gone: {way}"
            yield Orphan(path, Finding("orphan", sentence, GOT_WORSE), store.project)
        elif source in whole:
            sentence = f"suite {name} has a baseline, and {source} no longer declares it: {way}"
            yield Orphan(source, Finding("orphan", sentence, GOT_WORSE), store.project)
        elif any(source == skip or source.startswith(f"{skip}/") for skip in skipped):
            sentence = f"pytest skipped suite {name} with its file, {source}"
            yield Orphan(
                source, Finding("skipped", sentence, NOT_JUDGED if ci else 0), store.project
            )
        elif ci:
            sentence = f"suite {name} has a baseline, and did not run"
            yield Orphan(source, Finding("not run", sentence, 0), store.project)
