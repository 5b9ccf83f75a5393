"""A comparison, arranged for reading: the gravest cases first, and a line for each check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import OUTCOMES, RED, WORSE
from digline.core.gate.suite import NO_BASELINE, Comparison
from digline.core.lifecycle.headline import drifting_verdicts, headline_of
from digline.core.lifecycle.promotion.blockers import is_stale, promotion_blockers
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import CaseResult, CheckRule, Run
from digline.core.records.verdicts import mean
from digline.queries.page_answers import Answers
from digline.queries.page_data import PageData
from digline.report.html import labels
from digline.report.html.case.evidence import BRIEF, Evidence, Sides, gather
from digline.report.html.labels import Label
from digline.report.html.pages.filtering import Filter
from digline.report.html.pages.review import ReviewSection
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

    @cached_property
    def labels(self) -> Mapping[str, Label]:
        """Dips that add up to a drift are not called noise."""
        if self.alone:
            return labels.ALONE
        return labels.DRIFTING if drifting_verdicts(self.comparison) else labels.COMPARED

    def label(self, case: CaseComparison) -> Label:
        drifted = case.result.id in self._fell and self.labels[case.outcome].tone != "warn"
        return labels.IN_A_DRIFT if drifted and not case.red else self.labels[case.outcome]

    @cached_property
    def _fell(self) -> frozenset[str]:
        return frozenset(() if self.against else headline_of(self.comparison).fell)

    @property
    def sides(self) -> Sides:
        other = self.comparison.baseline
        return Sides(
            labels.key_in_addresses(self.run.header),
            self.labels,
            labels.key_in_addresses(other) if other else None,
            "nothing" if self.alone else self.against,
            "Other run" if self.against else "Baseline",
        )

    @property
    def headline(self) -> Label:
        return labels.headline_alone(self.result) if self.alone else labels.headline(self.result)

    @cached_property
    def counts(self) -> dict[str, int]:
        return self.comparison.counts

    @property
    def counts_phrase(self) -> str:
        return headline_of(self.comparison).counts

    def cases(self, wanted: Filter | None = None) -> list[CaseComparison]:
        """From the gravest outcome, and among the worse and the better from the largest move."""
        every = self.comparison.cases
        piles: dict[str, list[CaseComparison]] = {outcome: [] for outcome in OUTCOMES}
        for case in filter(wanted.admits, every) if wanted and any(wanted) else every:
            piles[case.outcome].append(case)
        piles["worse"].sort(key=lambda case: min(map(_shift, case.changes)))
        piles["better"].sort(key=lambda case: -max(map(_shift, case.changes)))
        ordered = [case for pile in piles.values() for case in pile]
        return sorted(ordered, key=lambda case: not self.needs_a_look(case))

    def needs_a_look(self, case: CaseComparison) -> bool:
        """Whether it is red, or makes the suite so."""
        return case.outcome in RED or case.result.id in self._fell or self.is_edited(case)

    def is_edited(self, case: CaseComparison) -> bool:
        earlier = self.result.baseline and self.result.baseline.cases.get(case.result.id)
        return bool(earlier and case.changes and earlier.digest != case.result.digest)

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

    @property
    def review(self) -> ReviewSection | None:
        return ReviewSection(self.data, self.result.review) if self.result.review else None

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

    @cached_property
    def takes_chosen_cases(self) -> bool:
        """Whether any of the run's cases could be accepted into the baseline alone."""
        header = self.run.header
        if self.against or header.promoted_at or not self.result.baseline:
            return False
        latest = self.data.entries(self.data.run_keys()[:1])[0].header
        if latest and is_stale(header, latest):
            return False
        changed = [case for case in self.comparison.cases if case.outcome != "unchanged"]
        return any(map(self.can_be_accepted, changed))

    def can_be_accepted(self, case: CaseComparison) -> bool:
        """Whether it has something to approve, and promotion's own rules would take it alone."""
        if not case.changes or case.outcome == "unchanged":
            return False
        chosen = {case.result.id: case.result}
        if len(self.run.cases) > 1:
            chosen[""] = CaseResult("", None, "deselected")  # stands for all the others
        header = self.run.header
        return not promotion_blockers(Run(header, chosen), header, self.result.baseline)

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
