"""Gives a run's replayed calls their texts again, from the recordings that they name."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property

from digline.core.basics.refusal import RefusedError
from digline.core.formats.packs import follow_reference, is_reference
from digline.core.formats.promotion_index import Version
from digline.core.formats.shared_texts import with_each_call
from digline.core.records.documents import Header, Sample
from digline.core.records.model_calls import ModelCall
from digline.core.records.recording_ids import calls_in
from digline.store.recordings.local import CaseFolder
from digline.store.recordings.promoted import PromotedFiles
from digline.store.suite_store import SuiteStore


class References:
    """Looks on this machine, and then among the promoted packs. A call not found stays as it is."""

    def __init__(self, suite_store: SuiteStore, header: Header) -> None:
        self._suite_store = suite_store
        self._promoted = PromotedFiles(suite_store, header.answers)
        self._unreachable = False

    def follow(self, case_id: str, samples: dict[int, Sample]) -> dict[int, Sample]:
        calls = (call for sample in samples.values() for call in calls_in(sample))
        wanted = {str(call.recording) for call in calls if is_reference(call)}
        folder = CaseFolder.of(self._suite_store.recordings_folder, case_id)
        found = {call.recording: call for call in folder.find(wanted)}
        if wanted - found.keys():
            found = {call.recording: call for call in self._promoted_calls(case_id)} | found

        def follow(call: ModelCall) -> ModelCall:
            recorded = found.get(call.recording) if is_reference(call) else None
            return follow_reference(call, recorded) if recorded else call

        return {index: with_each_call(sample, follow) for index, sample in samples.items()}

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
                for sample in pack.whole_samples((*pack.samples, *pack.earlier)):
                    yield from calls_in(sample)
