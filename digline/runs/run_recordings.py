"""Finds, stores and shares a run's recordings, and says which could not be read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import counted
from digline.core.records.documents import Header, Record, Run, Sample
from digline.core.records.samples.recording_ids import calls_in
from digline.runs.case_recordings import Sources, StoredRecordings
from digline.store.case_data.answer_backends import UrlBackend, backend_of
from digline.store.case_data.approved_answers import TROUBLES, ApprovedAnswers, Trouble
from digline.store.recordings.at_url import SharedFolder
from digline.store.recordings.importing import store_paid_calls
from digline.store.recordings.local import CaseFolder
from digline.store.recordings.old_runs import OldRuns
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore

_UPLOADS_AT_ONCE = 16
_PROMOTE = "approve them anew with pytest --digline-promote"
_WAYS: dict[Trouble, str] = {
    "missing": f"have whoever promoted them commit all of .digline, or {_PROMOTE}",
    "damaged": f"restore .digline with git, or {_PROMOTE}",
    "pointer": "fetch them with git lfs pull",
    "unreachable": "check the URL of the suite's answers, and its credentials",
}


class Unread(Record, frozen=True, tag="unread"):
    """The cases whose approved answers, or other recordings, one process could not read."""

    what: Literal["answers", "recordings"]
    trouble: Trouble
    cases: tuple[str, ...] = ()


class RunRecordings:
    """One run's recordings. Each xdist worker has its own, and the controller's finishes.

    :param stores: The suite has `replay=True`, so what the run pays for is recorded.
    :param never: The cases that are never replayed, and so are not recorded.
    """

    def __init__(
        self,
        suite_store: SuiteStore,
        header: Header,
        baseline: Run | None,
        *,
        stores: bool,
        never: Collection[str] = (),
    ) -> None:
        self._suite_store = suite_store
        self.replays = header.replay
        self.approved = ApprovedAnswers(suite_store, baseline) if baseline else None
        self._sources = Sources(
            suite_store,
            header.key,
            self.approved,
            OldRuns(suite_store, header),
            stores=stores,
            never=never,
            matches_by_text=bool(header.rules.volatile),
            live=not header.replay,
            url=sharing_url(suite_store, header, baseline) if stores else None,
        )
        #: The cases that had a reply which was not promoted, and those of them that paid for one.
        self._unpromoted: set[str] = set()
        self._paying: set[str] = set()
        self._unread: dict[tuple[str, Trouble], set[str]] = defaultdict(set)

    def of_case(self, case_id: str) -> StoredRecordings:
        return StoredRecordings(case_id, self._sources)

    def note_sample(self, sample: Sample) -> None:
        if not self._sources.stores or sample.case in self._sources.never:
            return
        for call in calls_in(sample):
            if call.recording and call.replayed != "approved":
                self._unpromoted.add(sample.case)
                if not call.replayed:
                    self._paying.add(sample.case)

    @property
    def unshared(self) -> int:
        """How many cases paid for a reply that other clones get only by a promotion."""
        return len(self._paying) if self.replays and not self._sources.url else 0

    def note_unread(self, unread: Unread) -> None:
        self._unread[unread.what, unread.trouble].update(unread.cases)

    def unread(self) -> Iterator[Unread]:
        """What this process could not read."""
        troubles = dict(self.approved.troubles) if self.approved else {}
        for trouble in set(troubles.values()):
            yield Unread("answers", trouble, tuple(c for c in troubles if troubles[c] == trouble))
        if self._sources.damaged:
            yield Unread("recordings", "damaged", tuple(self._sources.damaged))
        if self._sources.unreachable:
            yield Unread("recordings", "unreachable")

    def finish(self, file: RunFile, judged: Sequence[str], *, promoting: bool) -> tuple[str, ...]:
        """Store and share what the run paid for, and give a sentence on each thing that is wrong.

        The sentences have counts and digline's own words, and so may go to any reader.
        """
        if self.approved:
            self.approved.look_for(list(judged))
        for unread in self.unread():
            self.note_unread(unread)
        said = [
            _sentence(what, trouble, len(cases))
            for (what, trouble), cases in sorted(self._unread.items())
            if not (promoting and what == "answers")  # a promotion writes them anew
        ]
        try:
            self._store_missing(file)
        except RefusedError:
            said.append(
                "what this run paid for could not be recorded, and will be paid for again: "
                "make room in .digline, or make it writable"
            )
        if not self.share():
            said.append(
                "this run's recordings could not be added where the answers are shared, so others "
                "will pay for them again: get the right to write there, and run it again"
            )
        return tuple(said)

    def _store_missing(self, file: RunFile) -> None:
        """A worker on another machine, or a write that failed, has left replies only in the run."""
        sources = self._sources
        for case_id in self._paying:
            folder = CaseFolder.of(self._suite_store.recordings_folder, case_id)
            if not any(name.run == sources.run for name in folder.names()):
                store_paid_calls(folder, file, sources.run, case_id, live=sources.live)

    def share(self) -> bool:
        """Add to the URL what it lacks for the cases that ran. False when that fails."""
        url, cases = self._sources.url, self._unpromoted
        if url is None or not cases or ("recordings", "unreachable") in self._unread:
            return True
        from concurrent.futures import ThreadPoolExecutor

        folders = (CaseFolder.of(self._suite_store.recordings_folder, id) for id in cases)
        first, *others = (SharedFolder(url, folder) for folder in folders)
        try:
            first.upload()  # where that fails, the others are not tried
            with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
                list(pool.map(SharedFolder.upload, others))
        except RefusedError:
            return False
        return True


def sharing_url(suite_store: SuiteStore, header: Header, baseline: Run | None) -> UrlBackend | None:
    """Where runs share recordings. Only a promotion in format 3 turns that on, and it says so."""
    if baseline is None or baseline.header.format < 3 or baseline.header.answers != header.answers:
        return None
    place = backend_of(suite_store, header.answers)
    return place if isinstance(place, UrlBackend) else None


def _sentence(what: str, trouble: Trouble, cases: int) -> str:
    of_cases = f"of {counted(cases, 'case')}"
    if what == "answers":
        return f"the approved answers {of_cases} {TROUBLES[trouble]}: {_WAYS[trouble]}"
    if trouble == "damaged":
        return f"recordings {of_cases} were damaged, so their calls were made and recorded again"
    return f"the shared recordings cannot be reached, nor added to: {_WAYS[trouble]}"
