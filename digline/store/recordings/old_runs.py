"""The runs whose replies may be in no other file: promoted ones, and the last of format 2."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from digline.core.basics.refusal import RefusedError
from digline.core.formats.baselines import origin_runs
from digline.core.records.documents import Header, Sample
from digline.store.recordings.promoted import PromotedFiles
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore

MOST_RUNS = 5


class OldRuns:
    """The runs of format 2 before the one that has `header`. Nothing is read until it is asked for.

    A run that is damaged, or that is pruned meanwhile, only means that its calls go out again.
    """

    def __init__(self, suite_store: SuiteStore, header: Header) -> None:
        self._suite_store = suite_store
        self._header = header
        self._files: list[RunFile] | None = None
        self._lock = threading.Lock()

    def samples(self, case_id: str) -> list[Sample]:
        """A case's samples in all of them, the newest run's first."""
        found: list[Sample] = []
        with self._lock:
            if self._files is None:
                self._files = _format2_runs(self._suite_store, self._header)
            for file in list(self._files):
                try:
                    found += [s for s in file.samples(case_id).values() if not s.confirming]
                except RefusedError:
                    self._files.remove(file)
        return found


def _format2_runs(suite_store: SuiteStore, own: Header | None = None) -> list[RunFile]:
    """The last few that kept their answers, but for `own`. Another shard has none of its cases."""
    files: list[RunFile] = []
    for key in suite_store.run_keys():
        with contextlib.suppress(RefusedError):
            header = (file := suite_store.run_file(key)).first_header()
            other_cases = own and own.shard and header.shard and header.shard != own.shard
            if header.format == 2 and header.recorded and not other_cases:
                files += [] if own and key == own.key else [file]
        if len(files) == MOST_RUNS:
            break
    return files


def promoted_runs(suite_store: SuiteStore) -> set[str]:
    """The keys of the runs that the entries came from, or that alone have promoted samples."""
    baseline = suite_store.baseline(settling=True).run
    indexes = PromotedFiles(suite_store, None).indexes()
    named = {version.run for versions in indexes.versions.values() for version in versions}
    return origin_runs(baseline) | named if baseline else set()


def runs_with_replies(suite_store: SuiteStore) -> Iterator[RunFile]:
    """The runs that a copy of the store needs, to replay what this one does."""
    yield from _format2_runs(suite_store)
    with contextlib.suppress(RefusedError):  # what needs the baseline will say what is wrong
        if (header := suite_store.baseline_header()) and not header.answers:
            yield from filter(None, map(suite_store.find, promoted_runs(suite_store)))
