"""A run's answers in the order in which they are offered for marking."""

from __future__ import annotations

import hashlib
from collections.abc import Container, Iterator

from digline.core.analysis.marks import GradedAnswer, graded_answers
from digline.core.records.documents import Run
from digline.queries.page_data import PageData


class AnswersToMark:
    """Numbers the planned answers of a run that a check graded.

    The cases are shuffled, so that the order says nothing of the scores and any first few are a
    fair sample. Every case's first answer comes before any case's second.
    """

    def __init__(self, data: PageData, run: Run, check: str) -> None:
        self._data = data
        self._run = run
        self._check = check
        cases = (case for case in run.cases.values() if check in (v.check for v in case.verdicts))
        self._cases = sorted(cases, key=lambda case: hashlib.sha256(case.id.encode()).digest())
        depths = (len(v.scores) + v.errors for case in self._cases for v in case.verdicts)
        self._size = len(self._cases) * max(depths, default=0)

    def at(self, position: int) -> GradedAnswer | None:
        if position >= self._size:
            return None
        sample, place = divmod(position, len(self._cases))
        header, case = self._run.header, self._cases[place]
        samples = self._data.samples(header.key, case.id)
        answers = graded_answers(header, case, samples, self._check)
        return next((answer for answer in answers if answer.sample == sample), None)

    def unmarked(
        self, marked: Container[str], start: int = 0
    ) -> Iterator[tuple[int, GradedAnswer]]:
        """From the position `start`, each answer whose id is not `marked`, once."""
        seen = set()
        for position in range(start, self._size):
            answer = self.at(position)
            if answer and answer.id not in marked and answer.id not in seen:
                seen.add(answer.id)
                yield position, answer
