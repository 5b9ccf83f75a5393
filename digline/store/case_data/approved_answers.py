"""Reads the samples that were last promoted for a baseline's cases, wherever they are kept."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.formats import answer_files
from digline.core.formats.promotion_index import Version, in_order
from digline.core.formats.shared_texts import Find, Requests
from digline.core.records.documents import CaseResult, Run, Sample
from digline.core.records.keys import key_check
from digline.core.records.samples.references import REFERENCE, as_promoted, reference_key
from digline.store.case_data.answer_backends import backend_of, text_name
from digline.store.recordings.promoted import PromotedFiles, ReadIndexes, pack_file
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore

#: What can be wrong with answers that a suite shares.
Trouble = Literal["missing", "damaged", "pointer", "unreachable"]

TROUBLES: dict[Trouble, str] = {
    "missing": "are missing from where they are shared",
    "damaged": "are stale or damaged",
    "pointer": "are Git LFS pointers",
    "unreachable": "cannot be read",
}


class Promoted(NamedTuple):
    """One version of a case: its `samples`, and `others` that are kept for their replies."""

    samples: list[Sample]
    others: list[Sample]


class ApprovedAnswers:
    """Reads one case at a time, and only when asked.

    What cannot be read is never an error: `why_missing` and `troubles` say what was wrong.

    :param commit: The one that `baseline` was read from, unless it is today's.
    """

    def __init__(self, suite_store: SuiteStore, baseline: Run, commit: str | None = None) -> None:
        self._suite_store = suite_store
        self._baseline = baseline
        self._setting = baseline.header.answers
        self._promoted = PromotedFiles(suite_store, self._setting, commit)
        self._place = backend_of(suite_store, self._setting, commit)
        self._files: dict[str, RunFile | None] = {}
        self._unreachable: RefusedError | None = None
        #: By case. The run that was promoted may be here, and stand in.
        self.troubles: dict[str, Trouble] = {}

    def samples(self, case_id: str, requests: Requests = None) -> list[Sample]:
        """The planned samples that were last promoted, with their replies and `requests`."""
        return [each for each in self._latest(case_id, requests) if each.index >= 0]

    def reference(self, case_id: str) -> Sample | None:
        """The sample that the case's approved scores were judged against."""
        entry = self._baseline.cases.get(case_id)
        if entry is None or (key := reference_key(entry)) is None:
            return None
        only = {REFERENCE}
        shared = (each for version in self.versions(case_id, only) for each in version.samples)
        found = next((each for each in shared if each.reference == key), None)
        return found or next(
            (each for each in self._in_run(key, case_id, only) if each.reference), None
        )

    def why_missing(self, case_id: str) -> str | None:
        """A sentence on a case for which `samples` found none."""
        if (entry := self._baseline.cases.get(case_id)) is None or not entry.verdicts:
            return None
        if (trouble := self.troubles.get(case_id)) is None:
            unshared = "the approved answers are not on this machine, and were not shared"
            return None if self._latest(case_id) else unshared
        cause = self._unreachable if trouble == "unreachable" else None
        why = f": {cause.failure.headline}" if cause else ""
        return None if self._latest(case_id) else f"the approved answers {TROUBLES[trouble]}{why}"

    def versions(self, case_id: str, requests: Requests = None) -> Iterator[Promoted]:
        """Each version that can be read, in the order in which they count. A merge leaves two."""
        if (entry := self._baseline.cases.get(case_id)) is None or not entry.verdicts:
            return
        named = self.named_versions(entry)
        origin = entry.origin.run if entry.origin else self._baseline.header.key
        unindexed = bool(self._setting) and is_in_format2(entry, named)
        if unindexed and (samples := self._without_version(entry, origin, requests)):
            yield Promoted(samples, [])
        for place, version in enumerate(named):
            latest = not (place or unindexed)
            if found := self._read_version(entry, version, requests, latest=latest):
                yield found
        if not (unindexed or (named and self._setting)) and (
            samples := self._without_version(entry, origin, requests)
        ):
            yield Promoted(samples, [])

    def named_versions(self, entry: CaseResult) -> list[Version]:
        """Those that the indexes name. A local index outlives the branch that it was made on."""
        named = in_order(self.indexes.versions.get(entry.id, ()), entry)
        if self._setting:
            return named
        return [each for each in named if entry.origin and each.entry == entry.origin.run]

    def names(self) -> dict[str, list[str]]:
        """For each case, what names the content of its shared answers."""
        names = {}
        for id, entry in self._baseline.cases.items():
            named = self.named_versions(entry)
            of_format2 = entry.answers_digest if is_in_format2(entry, named) else None
            names[id] = list(filter(None, [of_format2, *(each.pack for each in named)]))
        return names

    @cached_property
    def indexes(self) -> ReadIndexes:
        return self._promoted.indexes()

    def look_for(self, case_ids: list[str]) -> None:
        """Add to `troubles` what shows without reading any answer, or asking a URL."""
        present = self._promoted.pack_files() if self._setting == "repository" else None
        for id in case_ids if self._setting else ():
            entry = self._baseline.cases.get(id)
            if entry is None or not entry.verdicts or id in self.troubles:
                continue
            if named := self.indexes.versions.get(id):
                latest = named[0] if len(named) == 1 else in_order(named, entry)[0]
                if present is not None and pack_file(latest.pack) not in present:
                    self.troubles[id] = "missing"
            elif self._baseline.header.format > 2 and not entry.answers_digest:
                self.troubles[id] = self._trouble_of_the_index()

    def _latest(self, case_id: str, requests: Requests = ()) -> list[Sample]:
        return next((version.samples for version in self.versions(case_id, requests)), [])

    def _read_version(
        self, entry: CaseResult, version: Version, requests: Requests, *, latest: bool
    ) -> Promoted | None:
        """A merge may leave an older version without its pack, which is no trouble."""
        found = self._read_pack(version.pack, requests) if version.pack else None
        if isinstance(found, Promoted):
            return found
        if found and latest:
            self.troubles[entry.id] = found
        samples = self._in_run(version.run, entry.id, requests)
        return Promoted(samples, []) if samples else None

    def _read_pack(self, name: str, requests: Requests) -> Promoted | Trouble:
        if self._unreachable:
            return "unreachable"
        try:
            data = self._promoted.read_pack(name)
        except RefusedError as exc:  # asking again would cost a time-out for each case
            self._unreachable = exc
            return "unreachable"
        if data is None:
            return "missing"
        try:
            has_the_key = self._baseline.header.key_check == key_check()
            pack = self._promoted.load_pack(name, data, verify=has_the_key)
            return Promoted(*(pack.whole_samples(s, requests) for s in (pack.samples, pack.others)))
        except RefusedError as exc:
            return _trouble_in(exc)

    def _without_version(self, entry: CaseResult, origin: str, requests: Requests) -> list[Sample]:
        """The samples of the run that the entry came from, or else those that format 2 shared."""
        samples = self._in_run(origin, entry.id, requests)
        if not samples and self._place and entry.answers_digest:
            found = self._read_format2(entry)
            if isinstance(found, list):
                return found
            self.troubles[entry.id] = found
        elif self._setting and self._baseline.header.format > 2 and not entry.answers_digest:
            self.troubles[entry.id] = self._trouble_of_the_index()
        return samples

    def _trouble_of_the_index(self) -> Trouble:
        return _trouble_in(self.indexes.refusal) if self.indexes.refusal else "missing"

    def _in_run(self, key: str, case_id: str, requests: Requests) -> list[Sample]:
        if key not in self._files:
            self._files[key] = self._suite_store.find(key)
        try:
            return (
                as_promoted(file.all_samples(case_id, requests))
                if (file := self._files[key])
                else []
            )
        except RefusedError:
            self._files[key] = None
            return []

    def _read_format2(self, entry: CaseResult) -> list[Sample] | Trouble:
        assert self._place
        if self._unreachable:
            return "unreachable"
        try:
            data = self._place.read(self._place.name_of(entry))
        except RefusedError as exc:
            self._unreachable = exc
            return "unreachable"
        if not data:
            return "missing"
        try:
            samples = answer_files.load(data, entry.id, self._format2_texts)
        except RefusedError as exc:
            return _trouble_in(exc)
        is_approved = answer_files.answers_digest(samples) == entry.answers_digest
        return samples if is_approved else "damaged"

    @cached_property
    def _format2_texts(self) -> Find:
        """Reads the texts that cases share, each once while it is in use."""

        @lru_cache(maxsize=512)
        def find(digest: str) -> str:
            name, valid = text_name(digest), re.fullmatch("[0-9a-f]+", digest)
            data = self._place.read(name) if self._place and valid else None
            if data is None and (text := in_packs(digest)) is not None:
                return text
            return answer_files.load_text(data or b"", name)

        # Migrating moves these texts into packs, and a branch of format 2 may be merged later.
        in_packs = lru_cache(maxsize=512)(self._promoted.find_text)
        return find


def is_in_format2(entry: CaseResult, versions: Iterable[Version]) -> bool:
    """Whether an entry's own answers are a file of format 2, and none of its case's `versions`.

    It has both when it was merged from a branch that had not migrated.
    """
    origin = entry.origin.run if entry.origin else None
    return bool(entry.answers_digest) and all(each.entry != origin for each in versions)


def _trouble_in(refusal: RefusedError) -> Trouble:
    """Of the refusals of a file's content, only that of an LFS pointer is the user's to mend."""
    return "pointer" if isinstance(refusal, UsageError) else "damaged"
