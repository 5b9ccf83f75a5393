"""One case's recordings, as a run finds and adds to them."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence

from digline.core.records.documents import Sample
from digline.core.records.draws import Draw
from digline.core.records.model_calls import ModelCall
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.case_data.recent_runs import RecentRuns


class StoredRecordings:
    """Reads each source at most once, and only when it is needed."""

    def __init__(self, case_id: str, approved: ApprovedAnswers | None, recent: RecentRuns) -> None:
        self._case_id = case_id
        self._answers = approved
        self._runs = recent
        self._lock = threading.Lock()
        self._approved: list[Sample] | None = None
        self._recent: list[Sample] | None = None

    def approved(self) -> Sequence[Sample]:
        with self._lock:
            if self._approved is None:
                found = self._answers.samples(self._case_id) if self._answers else []
                self._approved = [sample for sample in found if not sample.confirming]
            return self._approved

    def promoted(self, draw: Draw) -> Iterable[Sample]:
        return [sample for sample in self.approved() if sample.index == draw.promoted_index]

    def unpromoted(self, slot: str) -> Iterable[ModelCall]:
        return ()

    def in_old_runs(self, draw: Draw) -> Iterable[Sample]:
        with self._lock:
            if self._recent is None:
                self._recent = self._runs.samples(self._case_id)
        planned = (each for each in self._recent if not (each.confirming or each.failure))
        return [sample for sample in planned if sample.index == draw.promoted_index]

    def add(self, call: ModelCall) -> None:
        """The run's own file has it."""

    def close(self) -> None:
        self._approved = self._recent = None
