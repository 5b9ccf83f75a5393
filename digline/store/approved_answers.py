"""The answers behind a baseline's entries: reading them for a case, and sharing them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from digline.core import answer_files
from digline.core.documents import CaseResult, Run, Sample
from digline.core.refusal import RefusedError
from digline.store.answer_places import Place, RepositoryPlace, place_of
from digline.store.run_file import RunFile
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
        self._place = place_of(suite_store, baseline.header.answers, commit)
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
        if self._place is None or entry.answers_digest is None:
            why = "are not on this machine, and were not shared"
        elif self._unreachable:
            why = self._unreachable
        else:
            try:
                data = self._place.read(self._place.name_of(entry))
            except RefusedError as exc:  # asking again would cost a time-out for each case
                why = self._unreachable = f"cannot be read: {exc.failure.headline}"
            else:
                if data and (samples := _verified(entry, data)):
                    return samples
                why = "are stale or damaged" if data else "are missing from where they are shared"
        self._missing[entry.id] = f"the approved answers {why}"
        return []


def _verified(entry: CaseResult, data: bytes) -> list[Sample]:
    """The samples in `data`, if they are those that `entry` was approved with."""
    try:
        samples = answer_files.load(data, entry.id)
        return samples if answer_files.answers_digest(samples) == entry.answers_digest else []
    except RefusedError:
        return []


def digests_of(run: Run, file: RunFile) -> dict[str, str]:
    """The digest of each judged case's answers, for its entry."""
    return {
        case.id: answer_files.answers_digest(answer_files.shareable(file.samples(case.id).values()))
        for case in run.in_state("judged")
    }


def share(place: Place, entries: Iterable[CaseResult], file: RunFile) -> None:
    """Write the answers that the run in `file` has for these entries.

    In the repository, the file of an entry from an earlier run is written only if it was lost.
    """

    def files() -> Iterator[tuple[str, bytes]]:
        for entry in entries:
            name = place.name_of(entry)
            earlier = entry.origin and entry.origin.run != file.path.stem
            committed = earlier and isinstance(place, RepositoryPlace)
            if committed and _verified(entry, place.read(name) or b""):
                continue
            samples = answer_files.shareable(file.samples(entry.id).values())
            if answer_files.answers_digest(samples) == entry.answers_digest:
                yield name, answer_files.dump(entry.id, samples)

    place.write(files())
