"""One case's recordings, as a run finds and adds to them."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from digline.core.basics.refusal import RefusedError
from digline.core.formats.packs import Pack, load_pack
from digline.core.records.documents import FORMAT, Sample
from digline.core.records.draws import Draw
from digline.core.records.model_calls import ModelCall
from digline.store.case_data.answer_backends import UrlBackend
from digline.store.case_data.approved_answers import ApprovedAnswers, Promoted
from digline.store.recordings.at_url import SharedFolder
from digline.store.recordings.local import CaseFolder, pack_calls
from digline.store.recordings.old_runs import OldRuns
from digline.store.recordings.pack_names import PackName, in_order
from digline.store.suite_store import SuiteStore
from digline.transport.secrets import has_leaked, mask_secrets


@dataclass
class Sources:
    """Where one run finds recordings, and what it has found wrong with them.

    :param run: Its key.
    :param stores: Whether it adds what it pays for, which is `live` if it replays nothing.
    :param never: The cases whose calls it does not add.
    :param matches_by_text: The suite has volatile patterns, so a request's digest is not enough.
    :param url: Where recordings are shared, until that turns out to be `unreachable`.
    """

    suite_store: SuiteStore
    run: str
    approved: ApprovedAnswers | None
    old_runs: OldRuns
    stores: bool = False
    never: Collection[str] = ()
    live: bool = False
    matches_by_text: bool = False
    url: UrlBackend | None = None
    unreachable: bool = False
    #: The cases that have a damaged pack.
    damaged: set[str] = field(default_factory=set)


class StoredRecordings:
    """Reads each file at most once, and only when it is needed.

    A reply is a pack of its own as soon as it arrives. `close` joins those into one.
    """

    def __init__(self, case_id: str, sources: Sources) -> None:
        self._case_id = case_id
        self._sources = sources
        self._lock = threading.RLock()
        self._versions: list[Promoted] | None = None
        self._old: list[Sample] | None = None
        self._names: list[PackName] | None = None
        self._packs: dict[PackName, Pack | None] = {}
        self._added: list[ModelCall] = []
        self._texts: dict[str, str] = {}
        self._loose: list[PackName] = []

    @property
    def _folder(self) -> CaseFolder:
        return CaseFolder.of(self._sources.suite_store.recordings_folder, self._case_id)

    def approved(self) -> Sequence[Sample]:
        versions = self._promoted()
        return [sample for sample in versions[0].samples if sample.index >= 0] if versions else ()

    def with_requests(self, index: int) -> Sample | None:
        approved = self._sources.approved
        samples = approved.samples(self._case_id, {index}) if approved else ()
        return next((sample for sample in samples if sample.index == index), None)

    def promoted(self, draw: Draw) -> list[Sample]:
        confirming = draw.kind == "confirmation"
        if (index := draw.number if confirming else draw.promoted_index) is None:
            return []
        samples = (each for one in self._promoted() for each in (*one.samples, *one.others))
        return [each for each in samples if (each.confirming, each.index) == (confirming, index)]

    def _promoted(self) -> list[Promoted]:
        with self._lock:
            if self._versions is None:
                approved = self._sources.approved
                requests = None if self._sources.matches_by_text else ()
                self._versions = (
                    list(approved.versions(self._case_id, requests)) if approved else []
                )
            return self._versions

    def unpromoted(self, slot: str) -> Iterator[ModelCall]:
        seen = set()
        for pack, live in self._packs_for(slot):
            # A live run may have drawn a slot twice, and its sample has the later reply.
            for call in reversed(pack.calls) if live else pack.calls:
                if call.recording and call.recording.startswith(slot):
                    if call.recording not in seen:
                        yield pack.whole_call(call)
                    seen.add(call.recording)

    def _packs_for(self, slot: str) -> Iterator[tuple[Pack, bool]]:
        for name in self._pack_names():
            if name.may_hold(slot) and (pack := self._pack(name)):
                yield pack, name.live
        yield self._own_pack(), False

    def _pack_names(self) -> list[PackName]:
        with self._lock:
            if self._names is None:
                self._names = in_order([*self._folder.names(), *self._shared_names()])
            return self._names

    def _shared_names(self) -> list[PackName]:
        sources = self._sources
        try:
            if sources.url and not sources.unreachable:
                return SharedFolder(sources.url, self._folder).names()
        except RefusedError:  # asking again would cost a time-out for each case
            sources.unreachable = True
        return []

    def _pack(self, name: PackName) -> Pack | None:
        with self._lock:
            if name not in self._packs:
                try:
                    self._packs[name] = self._folder.load(name) or self._download(name)
                except RefusedError:
                    self._sources.damaged.add(self._case_id)
                    self._folder.remove(name)
                    self._packs[name] = None
            return self._packs[name]

    def _download(self, name: PackName) -> Pack | None:
        """A pack from the URL is kept here, since this run will refer to it."""
        sources = self._sources
        if sources.url is None or sources.unreachable:
            return None
        try:
            data = SharedFolder(sources.url, self._folder).read(name)
        except RefusedError:
            sources.unreachable = True
            return None
        if data is None:
            return None
        pack = load_pack(data, name)
        self._folder.write(name, data)
        return pack

    def in_old_runs(self, draw: Draw) -> list[Sample]:
        with self._lock:
            if self._old is None:
                self._old = self._sources.old_runs.samples(self._case_id)
            return [sample for sample in self._old if sample.index == draw.promoted_index]

    def add(self, call: ModelCall) -> None:
        sources = self._sources
        if not sources.stores or self._case_id in sources.never:
            return
        pack = pack_calls(sources.run, [mask_secrets(call)])
        with self._lock:
            self._added += pack.calls
            self._texts.update(pack.texts)
        try:
            self._loose.append(self._folder.add(pack, live=sources.live))
        except RefusedError:
            return  # the run's own file will have it, and the end of the run tries again

    def _own_pack(self) -> Pack:
        with self._lock:
            return Pack(self._sources.run, FORMAT, tuple(self._added), texts=self._texts)

    def close(self) -> None:
        if len(self._added) > 1 or (self._added and has_leaked()):
            self._join_loose()

    def _join_loose(self) -> None:
        pack, folder = self._own_pack(), self._folder
        if has_leaked():  # it may have shown only after a reply was stored
            pack = pack_calls(pack.run, map(mask_secrets, map(pack.whole_call, pack.calls)))
        try:
            joined = folder.add(pack, live=self._sources.live)
        except RefusedError:
            return
        for name in set(self._loose) - {joined}:
            folder.remove(name)
