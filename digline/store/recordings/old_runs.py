"""The last few runs of format 2 on this machine, whose replies are in no other file."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator

from digline.core.basics.refusal import RefusedError
from digline.core.records.documents import Header, Sample
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore

MOST_RUNS = 5


class OldRuns:
    """The runs before the one that has `header`. Nothing is read until it is asked for.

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
                self._files = list(itertools.islice(self._candidates(), MOST_RUNS))
            for file in list(self._files):
                try:
                    found += [s for s in file.samples(case_id).values() if not s.confirming]
                except RefusedError:
                    self._files.remove(file)
        return found

    def _candidates(self) -> Iterator[RunFile]:
        """The runs that kept their answers. Another shard holds none of these cases."""
        own = self._header
        for key in self._suite_store.run_keys():
            with contextlib.suppress(RefusedError):
                file = self._suite_store.run_file(key)
                header = file.first_header()
                other_cases = own.shard and header.shard and header.shard != own.shard
                if header.format == 2 and key != own.key and header.recorded and not other_cases:
                    yield file
