"""What stands behind one case's verdicts: its input, its answers and the reasons given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import WORSE
from digline.core.records.documents import CaseInput, Grade, Sample
from digline.core.records.response import Response
from digline.core.records.samples.recording_ids import calls_in
from digline.core.records.samples.sample_choice import approved_to_show, reason_for, sample_to_show
from digline.queries.page_answers import Answers
from digline.report.html.case.inputs import EditedField, edited_fields
from digline.report.html.case.turns import ComparedAnswers, pair_responses
from digline.report.html.labels import Label

#: How many characters of an answer are shown in a list of cases, and on the case's own page.
BRIEF, FULL = 3_000, 12_000


class Sides(NamedTuple):
    """The two runs that a case is shown from, as links name them and as a reader does.

    :param against: What a link to this case carries, to show it beside the same run.
    :param words: The label of each outcome.
    """

    key: str
    words: Mapping[str, Label]
    other_key: str | None = None
    against: str | None = None
    other_title: str = "Baseline"
    title: str = "This run"


class RunEvidence(NamedTuple):
    """One run's samples of the case, and the one that is `shown`, which may be its reference."""

    samples: Sequence[Sample]
    shown: Sample
    is_reference: bool = False

    @property
    def given(self) -> CaseInput | None:
        return next((sample.given for sample in self.samples if sample.given), None)

    @property
    def response(self) -> Response | None:
        """The answer, or a conversation as far as it got."""
        return self.shown.response or self.shown.broken_off


@dataclass(frozen=True)
class Evidence:
    """A case's samples in two runs.

    A side is missing when its run holds no sample of the case, or is not on this machine.
    """

    case: CaseComparison
    before: RunEvidence | None
    after: RunEvidence | None
    room: int
    chosen: bool
    #: Why a side is missing, where that is known.
    missing: str | None = None
    #: Where each side's samples were read, without their requests.
    sources: tuple[Answers | None, Answers | None] = (None, None)

    @property
    def given(self) -> CaseInput | None:
        return self.after.given if self.after else None

    @cached_property
    def edits(self) -> list[EditedField]:
        """How the case itself differs from the one that the earlier answer was given to."""
        earlier = self.before.given if self.before else None
        return edited_fields(earlier, self.given, self.room // 3) if earlier and self.given else []

    @cached_property
    def exchange(self) -> ComparedAnswers:
        old, new = (side.response if side else None for side in (self.before, self.after))
        broken_off = bool(self.after and self.after.shown.broken_off)
        return pair_responses(old, new, self.room, self.case, broken_off=broken_off)

    @property
    def changes(self) -> list[Change]:
        """The verdicts that no turn shows."""
        in_turns = {change.rule.name for turn in self.exchange.turns for change in turn.changes}
        return [change for change in self.case.changes if change.rule.name not in in_turns]

    def with_requests(self) -> tuple[Sample | None, Sample | None]:
        """The shown sample's earlier twin, and itself, read again with what they sent to models."""
        if self.after is None:
            return None, None
        now, then = self.after.shown, None
        if self.before:
            twins = (sample for sample in self.before.samples if sample.index == now.index)
            then = next(twins, self.before.shown)
        return _read_whole(then, self.sources[0]), _read_whole(now, self.sources[1])

    def grade(self, check: str) -> Grade | None:
        if self.after is None:
            return None
        return reason_for(check, [] if self.chosen else self.after.samples, self.after.shown)


def _read_whole(sample: Sample | None, source: Answers | None) -> Sample | None:
    if sample is None or source is None or not any(calls_in(sample)):
        return sample
    again = source.samples(sample.case, requests={sample.index})
    return next((each for each in again if each.index == sample.index), sample)


def gather(
    case: CaseComparison, now: Answers, then: Answers | None, room: int, sample: int | None = None
) -> Evidence:
    case_id = case.result.id
    new, old = (each.samples(case_id, requests=()) if each else [] for each in (now, then))
    # A run beside the baseline that it became has nothing earlier to show.
    evidence = arrange(case, new, [] if old == new else old, room, sample)
    evidence = replace(evidence, sources=(then, now))
    if not new:
        return replace(evidence, missing=now.why_missing(case_id))
    fell = (change.rule for change in case.changes if change.outcome in WORSE)
    if then and any(rule.needs_reference for rule in fell) and (found := then.reference(case_id)):
        return replace(evidence, before=RunEvidence([found], found, is_reference=True))
    return replace(evidence, missing=then.why_missing(case_id)) if then and not old else evidence


def arrange(
    case: CaseComparison,
    now: Sequence[Sample],
    then: Sequence[Sample],
    room: int,
    sample: int | None = None,
) -> Evidence:
    """The lowest answer `now`, or the `sample` with this index, beside the highest one `then`."""
    chosen = next((each for each in now if each.index == sample), None)
    crashed = next((each for each in now if each.broken_off and case.outcome == "error"), None)
    new = chosen or crashed or sample_to_show(now, case.red_checks)
    old = approved_to_show(then)
    return Evidence(
        case,
        RunEvidence(then, old) if old else None,
        RunEvidence(now, new) if new else None,
        room,
        chosen is not None,
    )
