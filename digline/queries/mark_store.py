"""A suite's marks, which are kept where its answers are, and the scores that they were given."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import msgspec

from digline.core.analysis.marks import GradedAnswer, Mark, graded_answers
from digline.core.analysis.scorings import CheckAgreement, Scoring, check_agreements, scoring_of
from digline.core.formats import codec
from digline.core.records.documents import FORMAT, CaseResult, Header
from digline.queries.answers_to_mark import judged_cases
from digline.queries.page_data import PageData
from digline.store.case_data.answer_backends import (
    AnswerBackend,
    LocalBackend,
    RepositoryBackend,
    backend_of,
)
from digline.store.suite_store import SuiteStore
from digline.system import clock
from digline.system.disk import append_line, refusing

_FOLDER = "marks"
_MOST_RUNS = 50
_decode_mark = msgspec.json.Decoder(Mark).decode
_decode_scoring = msgspec.json.Decoder(Scoring).decode


class MarkStore:
    """Reads and writes one suite's marks. Each is a file, so that two people's never conflict."""

    def __init__(self, suite_store: SuiteStore) -> None:
        self.suite_store = suite_store
        self._data = PageData(suite_store)
        self._scores_path = LocalBackend(suite_store).folder / "trials.jsonl"

    @cached_property
    def header(self) -> Header | None:
        """The suite as it last was: in its latest run that can be read, or else its baseline."""
        entries = (self._data.entries([key])[0] for key in self._data.run_keys())
        latest = next((entry.header for entry in entries if entry.header), None)
        return latest or self._data.baseline_header()

    @cached_property
    def _places(self) -> list[AnswerBackend]:
        """New marks go to the last. The others may hold some from before the setting changed."""
        local = LocalBackend(self.suite_store)
        shared = backend_of(self.suite_store, self.header.answers if self.header else None)
        if isinstance(shared, RepositoryBackend):
            return [local, shared]
        return [RepositoryBackend(self.suite_store), local, *([shared] if shared else [])]

    def marks(self) -> dict[str, Mark]:
        """By their answer's id. Of two on one answer, the later counts."""
        files = (file for place in self._places for file in place.read_all(_FOLDER).items())
        every = sorted((_mark(data, name) for name, data in files), key=lambda mark: mark.at)
        return {mark.answer.id: mark for mark in every}

    def put(self, marked: Iterable[tuple[GradedAnswer, bool]]) -> None:
        """Mark each answer right, or wrong."""
        now = clock.now()
        marks = (Mark(FORMAT, right, now, answer) for answer, right in marked)
        self._places[-1].write((_file_name(mark.answer.id), codec.encode(mark)) for mark in marks)

    def remove(self, answer: GradedAnswer) -> None:
        for place in self._places:
            place.remove(_file_name(answer.id))

    def add_scoring(self, scoring: Scoring) -> None:
        """Scores of a trial stay on this machine, as runs do."""
        self.suite_store.store.prepare()
        append_line(self._scores_path, codec.encode(scoring))

    def tried(self) -> list[Scoring]:
        """The scores of every trial, oldest first. One that was torn is simply asked for again."""
        if not self._scores_path.exists():
            return []
        scorings = []
        with refusing("read", self._scores_path), self._scores_path.open("rb") as lines:
            for line in lines:
                with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                    scorings.append(_decode_scoring(line))
        return scorings

    def scorings(self, marks: Sequence[Mark]) -> list[Scoring]:
        """What has scored these marks' answers since: trials, and the latest run."""
        return [*self.tried(), *self._of_the_latest_run(marks)]

    def agreements(self) -> list[CheckAgreement]:
        marks = self.marks()
        later = [*self.scorings(list(marks.values())), *self._rules_of_runs()] if marks else []
        shared = {rule.name for rule in self.header.rules.checks} if self.header else None
        return check_agreements(marks, later, shared)

    def check_names(self) -> list[str]:
        """Those of the suite's checks, and then of the ones that single cases have."""
        shared = self.header.rules.checks if self.header else ()
        own = (rule for _, case in self._latest_cases.values() for rule in case.checks)
        return list(dict.fromkeys(rule.name for rule in (*shared, *own)))

    @cached_property
    def _latest_cases(self) -> dict[str, tuple[Header, CaseResult]]:
        if self.header is None or self.header.key not in self._data.run_keys():
            return {}
        return judged_cases(self._data, self._data.run(self.header.key))

    def _of_the_latest_run(self, marks: Sequence[Mark]) -> Iterator[Scoring]:
        for case_id, check in sorted({(m.answer.case, m.answer.rule.name) for m in marks}):
            if case_id in self._latest_cases:
                header, case = self._latest_cases[case_id]
                samples = self._data.samples(header.key, case_id)
                yield from map(scoring_of, graded_answers(header, case, samples, check))

    def _rules_of_runs(self) -> Iterator[Scoring]:
        """A version's threshold may have changed since it last scored a marked answer."""
        for key, header, _, _ in self._data.entries(self._data.run_keys()[:_MOST_RUNS]):
            yield from (Scoring(rule, key) for rule in (header.rules.checks if header else ()))


def _file_name(answer_id: str) -> str:
    return f"{_FOLDER}/{answer_id}.jsonl"


def _mark(data: bytes, file: str) -> Mark:
    mark: Mark = codec.decode_as(_decode_mark, data.removeprefix(b"\xef\xbb\xbf"), file, 1)
    codec.check_format(mark.format, file, 1)
    return mark
