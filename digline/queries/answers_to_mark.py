"""Stored answers in the order in which they are offered for marking."""

from __future__ import annotations

import hashlib
from collections.abc import Container, Iterator

from digline.core.analysis.marks import GradedAnswer, graded_answers
from digline.core.basics.refusal import RefusedError
from digline.core.records.documents import CaseResult, Header, Run
from digline.queries.page_data import PageData

_MOST_RUNS = 20


def judged_cases(data: PageData, run: Run) -> dict[str, tuple[Header, CaseResult]]:
    """Each case of `run` that has answers, from an earlier run where this one has none.

    A partial run leaves cases out, and one that failed has no answer to some.
    """
    found: dict[str, tuple[Header, CaseResult]] = {}
    wanted = {id for id, case in run.cases.items() if case.state != "suspended"}
    for each in _from_newest(data, run):
        for id in wanted.intersection(each.cases):
            case = each.cases[id]
            if each.header.recorded and case.verdicts and not _is_unanswered(case):
                found[id] = each.header, case
        if not (wanted := wanted.difference(found)):
            break
    return found


def _from_newest(data: PageData, run: Run) -> Iterator[Run]:
    yield run
    for key in [key for key in data.run_keys() if key < run.header.key][:_MOST_RUNS]:
        try:
            yield data.run(key)
        except RefusedError:
            continue


def _is_unanswered(case: CaseResult) -> bool:
    return case.failure is not None and not any(verdict.scores for verdict in case.verdicts)


class AnswersToMark:
    """Numbers the planned answers that a check graded, to the cases of a run.

    The cases are shuffled, so that the order says nothing of the scores and any first few are a
    fair sample. Every case's first answer comes before any case's second.
    """

    def __init__(self, data: PageData, run: Run, check: str) -> None:
        self._data = data
        self._check = check
        judged = judged_cases(data, run).values()
        cases = (each for each in judged if any(v.check == check for v in each[1].verdicts))
        self._cases = sorted(cases, key=lambda each: hashlib.sha256(each[1].id.encode()).digest())
        depths = (len(v.scores) + v.errors for _, case in self._cases for v in case.verdicts)
        self.size = len(self._cases) * max(depths, default=0)

    def at(self, position: int) -> GradedAnswer | None:
        if position >= self.size:
            return None
        sample, place = divmod(position, len(self._cases))
        header, case = self._cases[place]
        samples = self._data.samples(header.key, case.id)
        answers = graded_answers(header, case, samples, self._check)
        return next((answer for answer in answers if answer.sample == sample), None)

    def before(self, position: int) -> int | None:
        """The nearest earlier position that has an answer."""
        earlier = reversed(range(min(position, self.size)))
        return next((each for each in earlier if self.at(each)), None)

    def unmarked(
        self, marked: Container[str], start: int = 0
    ) -> Iterator[tuple[int, GradedAnswer]]:
        """From the position `start`, each answer whose id is not `marked`, once."""
        seen = set()
        for position in range(start, self.size):
            answer = self.at(position)
            if answer and answer.id not in marked and answer.id not in seen:
                seen.add(answer.id)
                yield position, answer
