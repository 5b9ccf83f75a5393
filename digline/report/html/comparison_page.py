"""A comparison, arranged for reading: the gravest cases first, and a line for each check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import OUTCOMES, WORSE
from digline.core.gate.suite import NO_BASELINE, Comparison
from digline.core.lifecycle.promotion import promotion_blockers
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import CheckRule, Run
from digline.core.records.verdicts import mean
from digline.queries.page_answers import Answers
from digline.queries.page_data import PageData
from digline.report import phrases
from digline.report.html import labels
from digline.report.html.evidence import BRIEF, Evidence, gather
from digline.report.html.filtering import Filter
from digline.report.html.labels import Label
from digline.report.html.word_diff import MarkedText, word_diff
from digline.system.shell import command_line
from digline.wire.advice.deepening import TO_SETTLE, settling_command


class CheckLine(NamedTuple):
    """A check's means, over the cases that have a score on both sides if there are any."""

    rule: CheckRule
    before: float | None
    after: float | None
    red: int
    errors: int


class FileChange(NamedTuple):
    """An artifact's text in two runs."""

    path: str
    before: MarkedText
    after: MarkedText


@dataclass(frozen=True)
class ComparisonPage:
    """A result as a page shows it.

    A run that is shown `alone` was compared with nothing. `against` is another run's key.
    """

    data: PageData
    result: SuiteResult
    against: str | None = None
    alone: bool = False

    @property
    def run(self) -> Run:
        return self.result.run

    @property
    def comparison(self) -> Comparison:
        return self.result.comparison

    @property
    def labels(self) -> Mapping[str, Label]:
        return labels.ALONE if self.alone else labels.COMPARED

    @property
    def headline(self) -> Label:
        return labels.headline(self.result, "the baseline")

    @cached_property
    def counts(self) -> dict[str, int]:
        return self.comparison.counts

    @property
    def counts_phrase(self) -> str:
        return phrases.counts_phrase(self.counts)

    def cases(self, wanted: Filter | None = None) -> list[CaseComparison]:
        """From the gravest outcome, and among the worse and the better from the largest move."""
        every = self.comparison.cases
        piles: dict[str, list[CaseComparison]] = {outcome: [] for outcome in OUTCOMES}
        for case in filter(wanted.admits, every) if wanted and any(wanted) else every:
            piles[case.outcome].append(case)
        piles["worse"].sort(key=lambda case: min(map(_shift, case.changes)))
        piles["better"].sort(key=lambda case: -max(map(_shift, case.changes)))
        return [case for pile in piles.values() for case in pile]

    @staticmethod
    def telling(case: CaseComparison) -> list[Change]:
        """The verdicts that gave the case its outcome, unless that is nothing to remark on."""
        if case.outcome == "unchanged":
            return []
        same = [change for change in case.changes if change.outcome == case.outcome]
        return same or [change for change in case.changes if change.outcome in ("worse", "better")]

    def evidence(self, case: CaseComparison) -> Evidence:
        return gather(case, *self._answers, BRIEF)

    @cached_property
    def _answers(self) -> tuple[Answers, Answers | None]:
        other = self.result.baseline
        return self.data.answers(self.run), self.data.answers(other) if other else None

    def approved_evidence(self, case: CaseComparison) -> Evidence:
        """For a case of the review: its approved answer, beside that of the base branch."""
        return gather(case, *self._reviewed_answers, BRIEF)

    @cached_property
    def _reviewed_answers(self) -> tuple[Answers, Answers]:
        review = self.result.review
        assert review and review.approved and review.base
        return self.data.answers(review.approved), self.data.answers(review.base, review.commit)

    @cached_property
    def groups(self) -> list[str]:
        return sorted({case.group for case in self.run.cases.values() if case.group})

    @cached_property
    def checks(self) -> list[CheckLine]:
        by_check: dict[str, list[Change]] = defaultdict(list)
        for case in self.comparison.cases:
            for change in () if case.result.band else case.changes:
                by_check[change.rule.name].append(change)
        return sorted(map(_check_line, by_check.values()), key=lambda line: -line.red)

    @property
    def notes(self) -> Iterator[str]:
        comparison, now = self.comparison, self.run.header
        then = comparison.baseline
        yield from (note for note in comparison.notes if not (self.alone and note == NO_BASELINE))
        if not self.against and (command := settling_command(self.result)):
            yield f"{TO_SETTLE}: {command}"
        if now.projection and then and then.config_hash != now.config_hash:
            yield "the cases or rules differ, and an edited case is compared here as if it were not"

    @property
    def file_changes(self) -> list[FileChange]:
        """The artifacts that differ, where both runs are here to give their text."""
        now, then = self.run.header, self.comparison.baseline
        if then is None or now.artifacts == then.artifacts:
            return []
        old, new = self.data.texts(then.key), self.data.texts(now.key)
        paths = [path for path, text in new.items() if old.get(path, text) != text]
        return [FileChange(path, *word_diff(old[path], new[path], BRIEF)) for path in paths[:5]]

    @cached_property
    def blockers(self) -> list[str]:
        return [
            blocker.sentence
            for blocker in promotion_blockers(self.run)
            if blocker.kind != "projection"
        ]

    @property
    def is_baseline(self) -> bool:
        then = self.comparison.baseline
        return not self.against and then is not None and then.key == self.run.header.key

    @property
    def takes_chosen_cases(self) -> bool:
        """Whether some of the run's cases could be accepted into the baseline alone."""
        header = self.run.header
        unfit = header.rejudged_from or header.quick or header.shard or header.promoted_at
        return bool(self.comparison.baseline) and not (unfit or self.against)

    @staticmethod
    def can_be_accepted(case: CaseComparison) -> bool:
        return bool(case.changes) and case.outcome != "unchanged" and not case.result.errored

    @property
    def promote_command(self) -> str:
        header = self.run.header
        return command_line(["pytest", header.source or ".", *promotion_flags(header.key)])


def promotion_flags(key: str) -> list[str]:
    return ["--digline-promote", f"--digline-run={key}"]


def _shift(change: Change) -> float:
    return (change.after.score or 0) - (change.before.score or 0) if change.before else 0.0


def _check_line(changes: Sequence[Change]) -> CheckLine:
    before, paired, unpaired, red = [], [], [], 0
    for change in changes:
        red += change.outcome in WORSE
        if (score := change.after.score) is None:
            continue
        if change.before and change.before.score is not None:
            before.append(change.before.score)
            paired.append(score)
        else:
            unpaired.append(score)
    after = paired or unpaired
    return CheckLine(
        changes[0].rule,
        mean(before) if before else None,
        mean(after) if after else None,
        red,
        len(changes) - len(paired) - len(unpaired),
    )
