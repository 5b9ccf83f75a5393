"""The answers behind a baseline's entries: reading them for a case, and sharing them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from digline.core.basics.refusal import RefusedError
from digline.core.formats import answer_files
from digline.core.formats.shared_texts import Find
from digline.core.records.documents import CaseResult, Run, Sample
from digline.store.case_data.answer_backends import (
    AnswerBackend,
    RepositoryBackend,
    backend_of,
    text_name,
)
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore


class ApprovedAnswers:
    """Reads one case's approved samples at a time, and only when asked.

    They come from the run that was promoted if it is on this machine, and else from where the
    suite shares them. What cannot be read is never an error: `why_missing` says why.

    :param commit: The one that `baseline` was read from, unless it is today's.
    """

    def __init__(self, suite_store: SuiteStore, baseline: Run, commit: str | None = None) -> None:
        self._suite_store = suite_store
        self._baseline = baseline
        self._place = backend_of(suite_store, baseline.header.answers, commit)
        self._find_text = _text_reader(self._place) if self._place else None
        self._files: dict[str, RunFile | None] = {}
        self._unreachable: str | None = None
        self._missing: dict[str, str] = {}

    def samples(self, case_id: str) -> list[Sample]:
        if (entry := self._baseline.cases.get(case_id)) is None or not entry.verdicts:
            return []
        return self._local(entry) or self._shared(entry)

    def why_missing(self, case_id: str) -> str | None:
        """A sentence on a case for which `samples` found none."""
        return self._missing.get(case_id)

    def _local(self, entry: CaseResult) -> list[Sample]:
        key = entry.origin.run if entry.origin else self._baseline.header.key
        if key not in self._files:
            self._files[key] = self._suite_store.find(key)
        try:
            return list(file.samples(entry.id).values()) if (file := self._files[key]) else []
        except RefusedError:
            self._files[key] = None
            return []

    def _shared(self, entry: CaseResult) -> list[Sample]:
        if self._place is None or self._find_text is None or entry.answers_digest is None:
            why = "are not on this machine, and were not shared"
        elif self._unreachable:
            why = self._unreachable
        else:
            try:
                data = self._place.read(self._place.name_of(entry))
            except RefusedError as exc:  # asking again would cost a time-out for each case
                why = self._unreachable = f"cannot be read: {exc.failure.headline}"
            else:
                if data and (samples := _verified(entry, data, self._find_text)):
                    return samples
                why = "are stale or damaged" if data else "are missing from where they are shared"
        self._missing[entry.id] = f"the approved answers {why}"
        return []


def _text_reader(place: AnswerBackend) -> Find:
    """Reads the texts that cases share, each once while it is in use."""

    @lru_cache(maxsize=512)
    def find(digest: str) -> str:
        name = text_name(digest)
        data = place.read(name) if re.fullmatch("[0-9a-f]+", digest) else None
        return answer_files.load_text(data or b"", name)

    return find


def _verified(entry: CaseResult, data: bytes, find: Find) -> list[Sample]:
    """The samples in `data`, if they are those that `entry` was approved with."""
    try:
        samples = answer_files.load(data, entry.id, find)
        return samples if answer_files.answers_digest(samples) == entry.answers_digest else []
    except RefusedError:
        return []


def digests_of(run: Run, file: RunFile) -> dict[str, str]:
    """The digest of each judged case's answers, for its entry."""
    return {
        case.id: answer_files.answers_digest(answer_files.shareable(file.samples(case.id).values()))
        for case in run.in_state("judged")
    }


def share(place: AnswerBackend, entries: Iterable[CaseResult], file: RunFile) -> None:
    """Write the answers that the run in `file` has for these entries.

    In the repository, the file of an entry from an earlier run is written only if it was lost.
    A long text that two of them have, or that has a file already, is written once.
    """
    find = _text_reader(place)

    def is_there(entry: CaseResult) -> bool:
        earlier = entry.origin and entry.origin.run != file.path.stem
        committed = earlier and isinstance(place, RepositoryBackend)
        return bool(committed and _verified(entry, place.read(place.name_of(entry)) or b"", find))

    def samples_of(entry: CaseResult) -> list[Sample]:
        samples = answer_files.shareable(file.samples(entry.id).values())
        return samples if answer_files.answers_digest(samples) == entry.answers_digest else []

    wanted = [entry for entry in entries if not is_there(entry)]
    shared = place.texts() if isinstance(place, RepositoryBackend) else set()
    uses = Counter(d for entry in wanted for d in answer_files.long_texts(samples_of(entry)))
    shared.update(digest for digest, cases in uses.items() if cases > 1)

    def files() -> Iterator[tuple[str, bytes]]:
        written = set()
        for entry in wanted:
            samples = samples_of(entry)
            for digest, text in answer_files.long_texts(samples).items():
                if digest in shared and digest not in written:
                    written.add(digest)
                    yield text_name(digest), answer_files.dump_text(digest, text)
            if samples:
                yield place.name_of(entry), answer_files.dump(entry.id, samples, shared)

    place.write(files())
