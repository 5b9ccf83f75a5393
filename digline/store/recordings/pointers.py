"""Gives a run's replayed calls their texts again, from the recordings that they name."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from digline.core.basics.refusal import RefusedError
from digline.core.formats.packs import follow_pointer, is_pointer
from digline.core.formats.promotion_index import Version
from digline.core.formats.shared_texts import Requests, with_each_call, without_request
from digline.core.records.documents import CaseResult, Header, Sample
from digline.core.records.model_calls import ModelCall
from digline.core.records.samples.recording_ids import calls_in
from digline.store.recordings.at_url import SharedFolder
from digline.store.recordings.local import CaseFolder
from digline.store.recordings.promoted import PromotedFiles
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore


class PointerResolver:
    """Looks wherever replay does: on this machine, in what was promoted, and at the URL.

    A call that is not found stays as it is.
    """

    def __init__(self, suite_store: SuiteStore, header: Header) -> None:
        self._suite_store = suite_store
        self._answers = header.answers
        self._unreachable = False
        self._files: dict[str, RunFile | None] = {}

    def follow(
        self, case_id: str, samples: dict[int, Sample], requests: Requests
    ) -> dict[int, Sample]:
        wanted = _pointed_to(samples.values())
        whole = _pointed_to(s for s in samples.values() if requests is None or s.index in requests)

        def by_id(calls: Iterable[ModelCall]) -> dict[str | None, ModelCall]:
            return {c.recording: c if c.recording in whole else without_request(c) for c in calls}

        folder = CaseFolder.of(self._suite_store.recordings_folder, case_id)
        found = by_id(folder.find(wanted))
        if wanted - found.keys():
            found = by_id(self._promoted_calls(case_id)) | found
        if wanted - found.keys():
            found = by_id(self._calls_in_promoted_runs(case_id)) | found
        if missing := wanted - found.keys():
            found |= by_id(self._shared_calls(folder, missing))

        def follow(call: ModelCall) -> ModelCall:
            recorded = found.get(call.recording) if is_pointer(call) else None
            return follow_pointer(call, recorded) if recorded else call

        return {index: with_each_call(sample, follow) for index, sample in samples.items()}

    @cached_property
    def _promoted(self) -> PromotedFiles:
        """The packs are where the baseline says, which a suite's `answers` may be ahead of."""
        answers = self._answers
        with contextlib.suppress(RefusedError):  # what needs the baseline will say what is wrong
            if baseline := self._suite_store.baseline_header():
                answers = baseline.answers
        return PromotedFiles(self._suite_store, answers)

    @cached_property
    def _versions(self) -> dict[str, list[Version]]:
        return self._promoted.indexes().versions

    def _promoted_calls(self, case_id: str) -> Iterator[ModelCall]:
        for name in [version.pack for version in self._versions.get(case_id, ()) if version.pack]:
            try:
                data = None if self._unreachable else self._promoted.read_pack(name)
            except RefusedError:  # asking again would cost a time-out for each case
                self._unreachable, data = True, None
            with contextlib.suppress(RefusedError):
                pack = self._promoted.load_pack(name, data or b"", verify=False)
                for sample in (*pack.samples, *pack.others):
                    yield from calls_in(*pack.whole_samples([sample]))

    @cached_property
    def _entries(self) -> Mapping[str, CaseResult]:
        with contextlib.suppress(RefusedError):  # what needs the baseline will say what is wrong
            if baseline := self._suite_store.baseline(settling=True).run:
                return baseline.cases
        return {}

    def _calls_in_promoted_runs(self, case_id: str) -> Iterator[ModelCall]:
        """Those runs stand in for packs that are not shared, or are missing."""
        keys = {version.run for version in self._versions.get(case_id, ())}
        if (entry := self._entries.get(case_id)) and entry.origin:
            keys.add(entry.origin.run)
        for key in keys:
            if key not in self._files:  # read as they are, since they may point to each other
                found = self._suite_store.find(key)
                self._files[key] = RunFile(found.path) if found else None
            with contextlib.suppress(RefusedError):
                file = self._files[key]
                for sample in file.all_samples(case_id).values() if file else ():
                    yield from (call for call in calls_in(sample) if not is_pointer(call))

    def _shared_calls(self, folder: CaseFolder, recordings: set[str]) -> Iterator[ModelCall]:
        """A worker on another machine replays from the URL, and leaves no copy here."""
        if (url := self._promoted.url) and not self._unreachable:
            try:
                yield from SharedFolder(url, folder).find(recordings)
            except RefusedError:  # asking again would cost a time-out for each case
                self._unreachable = True


def _pointed_to(samples: Iterable[Sample]) -> set[str]:
    calls = (call for sample in samples for call in calls_in(sample))
    return {str(call.recording) for call in calls if is_pointer(call)}
