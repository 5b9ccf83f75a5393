"""What a change approves, arranged for reading: each case with the answers on both sides."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from digline.core.gate.case import CaseComparison, Gate
from digline.core.lifecycle.review import Review
from digline.queries.page_answers import Answers
from digline.queries.page_data import PageData
from digline.report.html import labels
from digline.report.html.case.evidence import BRIEF, Evidence, Sides, gather
from digline.report.html.labels import Label

_ADDED_FAILING = Label("bad", "✕", "added, and fails")


class ReviewedCase(NamedTuple):
    """A case of a review. One that `needs_a_look` is open from the start."""

    case: CaseComparison
    label: Label
    sides: Sides
    needs_a_look: bool


@dataclass(frozen=True)
class ReviewSection:
    """A review as a report shows it."""

    data: PageData
    review: Review

    def cases(self) -> Iterator[ReviewedCase]:
        """From the gravest. An edit can hide a worse answer behind an unchanged score."""
        review, compared = self.review, self._sides(labels.COMPARED)
        for case in review.cases("worse"):
            yield ReviewedCase(case, labels.COMPARED["worse"], compared, True)
        if approved := review.approved:
            gate, alone = Gate(approved.header.rules, None), self._sides(labels.ALONE)
            moved = {case.result.id for case in review.moved}
            edited = [id for id in review.edited if id not in moved]
            for ids, label in ((review.added_failing, _ADDED_FAILING), (edited, labels.EDITED)):
                for id in ids:
                    yield ReviewedCase(gate.compare_case(approved.cases[id]), label, alone, True)
        for case in (*review.cases("better"), *review.cases("noise")):
            is_edited = case.result.id in review.edited
            yield ReviewedCase(case, labels.COMPARED[case.outcome], compared, is_edited)

    def evidence(self, case: CaseComparison) -> Evidence:
        """Its approved answer, beside that of the base branch."""
        return gather(case, *self._answers, BRIEF)

    @cached_property
    def _answers(self) -> tuple[Answers, Answers | None]:
        review = self.review
        assert review.approved
        base = self.data.answers(review.base, review.commit) if review.base else None
        return self.data.answers(review.approved), base

    def _sides(self, words: Mapping[str, Label]) -> Sides:
        titles = {"other_title": f"On {self.review.ref}", "title": "Approved by this change"}
        return Sides("baseline", words, **titles)
