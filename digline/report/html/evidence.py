"""What stands behind one case's verdicts: its input, its answers and the reasons given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from digline.core.gate.case import CaseComparison
from digline.core.records.documents import CaseInput, Grade, Sample
from digline.core.records.sample_choice import approved_to_show, reason_for, sample_to_show
from digline.queries.page_answers import Answers
from digline.report.html.word_diff import MarkedText, fold_text, word_diff
from digline.report.phrases import as_text

#: How many characters of an answer are shown in a list of cases, and on the case's own page.
BRIEF, FULL = 3_000, 12_000


class RunEvidence(NamedTuple):
    """One run's samples of the case, and the one that is `shown` with its `answer`."""

    samples: Sequence[Sample]
    shown: Sample
    answer: MarkedText | None


@dataclass(frozen=True)
class Evidence:
    """A case's samples in two runs.

    A side is missing when its run holds no sample of the case, or is not on this machine.
    """

    before: RunEvidence | None
    after: RunEvidence | None
    room: int
    chosen: bool
    #: Why a side is missing, where that is known.
    missing: str | None = None

    @property
    def given(self) -> CaseInput | None:
        samples = self.after.samples if self.after else ()
        return next((sample.given for sample in samples if sample.given), None)

    @property
    def same_answer(self) -> bool:
        sides = self.before, self.after
        old, new = (_answer(side.shown) if side else None for side in sides)
        return new is not None and old == new

    def grade(self, check: str) -> Grade | None:
        if self.after is None:
            return None
        return reason_for(check, [] if self.chosen else self.after.samples, self.after.shown)


def gather(
    case: CaseComparison, now: Answers, then: Answers | None, room: int, sample: int | None = None
) -> Evidence:
    case_id = case.result.id
    new, old = now.samples(case_id), then.samples(case_id) if then else []
    # A run beside the baseline that it became has nothing earlier to show.
    evidence = arrange(case, new, [] if old == new else old, room, sample)
    if not new:
        return replace(evidence, missing=now.why_missing(case_id))
    compared = then and not old and any(change.before for change in case.changes)
    return replace(evidence, missing=then.why_missing(case_id)) if then and compared else evidence


def arrange(
    case: CaseComparison,
    now: Sequence[Sample],
    then: Sequence[Sample],
    room: int,
    sample: int | None = None,
) -> Evidence:
    """The lowest answer `now`, or the `sample` with this index, beside the highest one `then`."""
    chosen = next((each for each in now if each.index == sample), None)
    new = chosen or sample_to_show(now, case.red_checks)
    old = approved_to_show(then)
    old_text, new_text = (_answer(each) if each else None for each in (old, new))
    marked: Sequence[MarkedText | None]
    if old_text is not None and new_text is not None:
        marked = word_diff(old_text, new_text, room)
    else:
        marked = [None if text is None else fold_text(text, room) for text in (old_text, new_text)]
    return Evidence(
        RunEvidence(then, old, marked[0]) if old else None,
        RunEvidence(now, new, marked[1]) if new else None,
        room,
        chosen is not None,
    )


def _answer(sample: Sample) -> str | None:
    output = sample.response.output if sample.response else None
    return None if output is None else as_text(output)
