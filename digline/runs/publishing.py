"""Writes what a promotion keeps beside the baseline: packs, the index and readable answers."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from digline.core.basics.refusal import RefusedError
from digline.core.formats import baselines
from digline.core.formats.baselines import Baseline
from digline.core.formats.compression import compress
from digline.core.formats.packs import is_pointer, pack_samples
from digline.core.formats.promotion_index import Version, dump_index
from digline.core.formats.readable_answers import is_for_entry, write_answer
from digline.core.lifecycle.promotion.promoted_samples import (
    carry_over,
    confirmations_in,
    has_replies_of,
    is_same_version,
    shareable,
)
from digline.core.records.documents import CaseResult, Run, Sample
from digline.core.records.model_calls import ModelCall
from digline.core.records.samples.recording_ids import calls_in
from digline.core.records.samples.references import REFERENCE, as_promoted, reference_key
from digline.store.case_data.answer_backends import RepositoryBackend
from digline.store.case_data.approved_answers import ApprovedAnswers, Promoted, is_in_format2
from digline.store.recordings.local import CaseFolder
from digline.store.recordings.pack_names import content_name
from digline.store.recordings.promoted import PromotedFiles, pack_file
from digline.store.recordings.transaction import Transaction
from digline.store.suite_store import SuiteStore
from digline.system.disk import refusing

_UPLOADS_AT_ONCE = 64


def check_writable(suite_store: SuiteStore, answers: str | None) -> None:
    """Refuse unless a file can be written in each place that a promotion writes to."""
    files = PromotedFiles(suite_store, answers)
    folders = [suite_store.baseline_path.parent, files.folder]
    if answers == "repository":
        folders.append(RepositoryBackend(suite_store).folder)
    for folder in folders:
        there = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        with refusing("write", folder), tempfile.TemporaryFile(dir=there) as file:
            file.write(b"\n")
    if files.url:
        files.url.preflight()


def check_recordings_found(key: str, samples: Sequence[Sample]) -> None:
    """Refuse to promote run `key` unless each call that its `samples` replayed was found."""
    if _has_pointers(samples):
        raise RefusedError(
            f"run {key} cannot be promoted: it replayed recordings that are not here. "
            "Copy in the recordings folder of where it ran, or run the suite again"
        )


class Publisher:
    """Publishes one promotion of `run`, which turns the baseline `old` into `new`.

    The old baseline has all of its answers until the new one takes its place.
    """

    def __init__(self, suite_store: SuiteStore, run: Run, old: Run | None, new: Run) -> None:
        self._suite_store = suite_store
        self._run = run
        self._old = old
        self._new = new
        self._setting = new.header.answers
        self._file = suite_store.run_file(run.header.key)
        self._files = PromotedFiles(suite_store, self._setting)
        self._repository = RepositoryBackend(suite_store)
        self._before = ApprovedAnswers(suite_store, old) if old else None
        self._moved = old is None or old.header.answers != self._setting
        self._indexes = self._files.indexes()
        self._transaction = Transaction()
        self._uploads: list[tuple[str, bytes]] = []
        self._readable: list[tuple[Path, bytes]] = []
        #: The cases that get a new pack.
        self.renewed = 0
        self.changed_files = False

    def publish(self, baseline: Baseline | None) -> None:
        """:param baseline: The new one, or None when its file stays as it is."""
        self._suite_store.store.prepare(sharing=bool(self._setting))
        with self._transaction as transaction:
            versions = {id: kept for id, kept in self._versions() if kept}
            self._upload()
            self._upload_merged_packs(versions)
            self._replace_index(versions)
            if baseline:
                transaction.replace(self._suite_store.baseline_path, baselines.dump(baseline))
            for path, text in self._readable:
                transaction.replace(path, [text], durable=False)
            transaction.remove(self._unused(versions))
            self.changed_files = not transaction.is_empty
            transaction.commit(deciding=self._suite_store.baseline_path)

    def _versions(self) -> Iterator[tuple[str, list[Version]]]:
        for id, entry in self._new.cases.items():
            case = self._run.cases.get(id)
            if not (entry.verdicts and entry.origin):
                continue
            if self._moved:
                self._record_before_moving(entry.id)
            if case is None or case.state != "judged":
                kept = self._indexes.versions.get(id, [])
                yield id, self._move(entry, entry.origin.run) if self._moved else kept
            elif self._setting:
                yield id, self._share(entry, entry.origin.run)
            else:
                yield id, self._keep_here(entry, entry.origin.run)

    def _last_promoted(self, case_id: str) -> Promoted | None:
        return next(self._before.versions(case_id), None) if self._before else None

    def _record_before_moving(self, case_id: str) -> None:
        """Runs on this machine refer to the packs in the place that the suite is leaving."""
        was_shared = self._old and self._old.header.answers
        if was_shared and (before := self._last_promoted(case_id)):
            samples = map(shareable, (*before.samples, *before.others))
            self._record(case_id, self._run.header.key, list(samples))

    def _move(self, entry: CaseResult, origin: str) -> list[Version]:
        """Copy to the suite's new place the answers of a case that the run left out."""
        before = self._last_promoted(entry.id) if self._setting else None
        if before is None or _has_pointers(before.samples):
            return []
        samples = self._with_reference(entry, list(map(shareable, before.samples)))
        self._add_readable(entry.id, samples, origin)
        return [Version(origin, origin, self._add_pack(origin, samples, before.others))]

    def _keep_here(self, entry: CaseResult, origin: str) -> list[Version]:
        """The samples stay in their run, which needs naming unless the entry does that."""
        key, totals = self._run.header.key, self._run.header.totals
        if totals and totals.model_calls:  # later runs refer to the calls that they replay
            self._record(entry.id, key, self._samples(entry.id))
        return [] if origin == key else [Version(key, origin)]

    def _share(self, entry: CaseResult, origin: str) -> list[Version]:
        key, every = self._run.header.key, self._samples(entry.id)
        samples = [sample for sample in every if not sample.confirming]
        confirmations = confirmations_in(every, self._run.header.samples)
        before = self._last_promoted(entry.id)
        old = [*before.samples, *before.others] if before else []
        named = self._intact_versions(entry)
        same_entry = named and named[0].entry == origin
        nothing_new = before and is_same_version(samples, before.samples)
        if before and same_entry and nothing_new and has_replies_of(old, confirmations):
            self._add_readable(entry.id, before.samples, origin)
            return named
        samples = self._with_reference(entry, samples)
        others = carry_over(samples, confirmations, old)
        self._add_readable(entry.id, samples, origin)
        if named:  # runs on this machine refer to the pack that is being replaced
            self._record(entry.id, named[0].run, old)
        return [Version(key, origin, self._add_pack(key, samples, others))]

    def _with_reference(self, entry: CaseResult, samples: Sequence[Sample]) -> list[Sample]:
        """The planned `samples`, after the reference that the entry was judged against."""
        planned = [sample for sample in samples if sample.index != REFERENCE]
        if (key := reference_key(entry)) is None:
            return planned
        drawn = next((sample for sample in samples if sample.reference == key), None)
        reference = drawn or (self._before.reference(entry.id) if self._before else None)
        if reference is None:
            raise RefusedError(f"the reference answer of {entry.id} cannot be read here")
        return [shareable(reference), *planned]

    def _intact_versions(self, entry: CaseResult) -> list[Version]:
        before = self._before
        if before is None or self._moved or entry.id in before.troubles:
            return []
        return before.named_versions(entry)

    def _samples(self, case_id: str) -> list[Sample]:
        every = self._file.all_samples(case_id)
        samples = [*as_promoted(every), *(each for each in every.values() if each.confirming)]
        check_recordings_found(self._run.header.key, samples)
        return list(map(shareable, samples))

    def _record(self, case_id: str, run: str, samples: Sequence[Sample]) -> None:
        calls: list[ModelCall] = [call for sample in samples for call in calls_in(sample)]
        if calls:
            CaseFolder.of(self._suite_store.recordings_folder, case_id).add_missing(run, calls)

    def _add_pack(self, run: str, samples: Sequence[Sample], others: Sequence[Sample]) -> str:
        data = compress(pack_samples(run, samples, map(shareable, others)), for_git=True)
        name = content_name(data)
        self.renewed += 1
        if self._files.url is None:
            self._transaction.add(self._files.pack_path(name), data)
            return name
        self._uploads.append((self._files.name_at_url(name), data))
        if len(self._uploads) >= _UPLOADS_AT_ONCE:
            self._upload()
        return name

    def _upload(self) -> None:
        if self._files.url and self._uploads:
            self._files.url.write(self._uploads)
            self._uploads = []

    def _upload_merged_packs(self, versions: dict[str, list[Version]]) -> None:
        """A merge may have brought packs into the repository, which is about to lose them."""
        files = self._files
        if files.url and (present := files.pack_files()):
            named = {version.pack for each in versions.values() for version in each}
            packs = ((name, files.read_pack(name)) for name in named if pack_file(name) in present)
            files.url.write((files.name_at_url(name), data) for name, data in packs if data)

    def _add_readable(self, case_id: str, samples: Sequence[Sample], origin: str) -> None:
        """It changes with its entry and, where a case has one sample, with its text."""
        if self._setting != "repository":
            return
        path = self._repository.readable_path(case_id)
        with refusing("read", path):
            found = path.read_bytes().replace(b"\r\n", b"\n") if path.exists() else b""
        if self._new.header.rules.samples > 1 and is_for_entry(found, origin):
            return
        text = write_answer(case_id, samples, origin)
        if text.replace(b"\r\n", b"\n") != found:
            self._readable.append((path, text))

    def _replace_index(self, versions: dict[str, list[Version]]) -> None:
        found = self._indexes
        artifacts = self._new.header.artifacts if self._setting else ()
        same = _as_sets(versions) == _as_sets(found.versions) and artifacts == found.artifacts
        if same and not found.refusal:
            return
        path = None
        if versions:
            data = dump_index(self._run.header.key, versions, artifacts)
            self._transaction.replace(path := self._files.index_path(data), [data])
        self._transaction.remove(each for each in found.files if each != path)

    def _unused(self, versions: dict[str, list[Version]]) -> Iterator[Path]:
        """The files in the repository that the new baseline has no use for."""
        shared = PromotedFiles(self._suite_store, "repository")
        in_repository = self._setting == "repository"
        if not self._indexes.refusal or not self._run.in_state("deselected"):
            named = (version.pack for each in versions.values() for version in each)
            used = set(map(shared.pack_path, named)) if in_repository else set()
            yield from shared.pack_paths() - used
        if not self._setting:
            yield from shared.indexes().files
        entries = [each for each in self._new.cases.values() if each.verdicts and in_repository]
        of_format2 = [each for each in entries if is_in_format2(each, versions.get(each.id, ()))]
        yield from self._repository.unused_files(entries, of_format2)


def _has_pointers(samples: Sequence[Sample]) -> bool:
    """Whether a replayed call's recording was not found."""
    return any(is_pointer(call) for sample in samples for call in calls_in(sample))


def _as_sets(versions: dict[str, list[Version]]) -> dict[str, set[Version]]:
    return {id: set(each) for id, each in versions.items()}
