"""Where a page gets the answers behind a run's or a baseline's verdicts."""

from __future__ import annotations

from typing import Protocol

from digline.core.basics.refusal import RefusedError
from digline.core.formats.shared_texts import Requests
from digline.core.records.documents import Sample
from digline.store.run_files.run_file import RunFile


class Answers(Protocol):
    """The samples of one side of a comparison. Those that cannot be read hide no verdict."""

    def samples(self, case_id: str, requests: Requests) -> list[Sample]:
        """An agent's requests are large, so only the samples with these indexes have theirs."""

    def reference(self, case_id: str) -> Sample | None:
        """The approved answer that a check such as `NoWorse` judges others against."""

    def why_missing(self, case_id: str) -> str | None:
        """A sentence on a case for which `samples` found none."""


class RunAnswers:
    """The answers in a run's file. A projection has no file."""

    def __init__(self, file: RunFile | None) -> None:
        self._file = file
        self._problem: str | None = None

    def samples(self, case_id: str, requests: Requests) -> list[Sample]:
        try:
            return list(self._file.samples(case_id, requests).values()) if self._file else []
        except RefusedError as exc:  # asking again would read the whole file again
            self._file, self._problem = None, exc.failure.headline
            return []

    def reference(self, case_id: str) -> Sample | None:
        """Only a baseline has approved one."""
        return None

    def why_missing(self, case_id: str) -> str | None:
        return self._problem and f"the answers cannot be read: {self._problem}"
