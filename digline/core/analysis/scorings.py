"""What each version of a check made of the marked answers, and how the newest two agree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from digline.core.analysis.agreement import Agreement, ScoredMark, agreement
from digline.core.analysis.marks import GradedAnswer, Mark
from digline.core.records.documents import CheckRule, Document, Grade


class Scoring(Document, frozen=True):
    """Grades by their answer's id, from one version of a check. `at` is a key, to order them by."""

    rule: CheckRule
    at: str
    grades: dict[str, Grade] = {}


class GradedMark(NamedTuple):
    """A mark beside a check's grade of its answer."""

    mark: Mark
    grade: Grade
    agrees: bool


class CheckVersion(NamedTuple):
    """How one version of a check agrees with the marks that it scored, which `judged` has by id."""

    agreement: Agreement
    judged: dict[str, GradedMark]


class CheckAgreement(NamedTuple):
    """A check's marks, beside its newest version and the one `before` that scored any of them.

    `errors` are the newest version's grades that have no score.
    """

    check: str
    marks: int
    now: CheckVersion
    before: CheckVersion | None
    errors: list[Grade]

    @property
    def unscored(self) -> int:
        return self.marks - len(self.now.judged)

    @property
    def disagreements(self) -> list[GradedMark]:
        """Wrong answers that pass come first, and of each kind the furthest from the threshold."""
        threshold = self.now.agreement.threshold
        return sorted(
            (each for each in self.now.judged.values() if not each.agrees),
            key=lambda each: (each.mark.right, -abs((each.grade.score or 0) - threshold)),
        )

    def changed(self, *, to_agree: bool) -> int:
        """On how many marks the newest version has come to agree, or has ceased to."""
        earlier = self.before.judged if self.before else {}
        return sum(
            id in earlier and earlier[id].agrees != each.agrees == to_agree
            for id, each in self.now.judged.items()
        )


def scoring_of(answer: GradedAnswer) -> Scoring:
    return Scoring(answer.rule, answer.run, {answer.id: answer.grade})


def check_agreements(marks: Mapping[str, Mark], later: Iterable[Scoring]) -> list[CheckAgreement]:
    """One for each check that has marks. `later` adds to the grades that the marks hold."""
    every = [*(scoring_of(mark.answer) for mark in marks.values()), *later]
    by_check: dict[str, dict[str, Mark]] = {}
    for id, mark in sorted(marks.items()):
        by_check.setdefault(mark.answer.rule.name, {})[id] = mark
    return [
        _check_agreement(check, by_check[check], versions(every, check))
        for check in sorted(by_check)
    ]


def versions(scorings: Iterable[Scoring], check: str) -> list[Scoring]:
    """One scoring for each digest of `check`, newest first. A later score replaces an earlier."""
    newest: dict[str, Scoring] = {}
    grades: dict[str, dict[str, Grade]] = {}
    for scoring in sorted(scorings, key=lambda scoring: scoring.at):
        if scoring.rule.name == check:
            newest[scoring.rule.digest] = scoring
            known = grades.setdefault(scoring.rule.digest, {})
            for id, grade in scoring.grades.items():
                if grade.score is not None or id not in known:
                    known[id] = grade
    merged = (Scoring(each.rule, each.at, grades[digest]) for digest, each in newest.items())
    return sorted(merged, key=lambda scoring: scoring.at, reverse=True)


def _check_agreement(
    check: str, marks: Mapping[str, Mark], scorings: Sequence[Scoring]
) -> CheckAgreement:
    newest, *older = scorings
    earlier = (_version(marks, scoring) for scoring in older)
    return CheckAgreement(
        check,
        len(marks),
        _version(marks, newest),
        next((version for version in earlier if version.judged), None),
        [grade for id, grade in newest.grades.items() if id in marks and grade.score is None],
    )


def _version(marks: Mapping[str, Mark], scoring: Scoring) -> CheckVersion:
    threshold, judged, scored = scoring.rule.threshold, {}, []
    for id, mark in marks.items():
        grade = scoring.grades.get(id)
        if grade is not None and grade.score is not None:
            judged[id] = GradedMark(mark, grade, (grade.score >= threshold) == mark.right)
            scored.append(ScoredMark(mark.right, grade.score))
    return CheckVersion(agreement(scored, threshold), judged)
