"""What each version of a check made of the marked answers, and how the newest two agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from digline.core.analysis.agreement import Agreement, ScoredMark, agreement
from digline.core.analysis.marks import GradedAnswer, Mark
from digline.core.records.documents import CheckRule, Document, Grade


class Scoring(Document, frozen=True):
    """Grades by their answer's id, from one version of a check. `at` is a key, to order them by.

    With a `case`, the version is known to be that case's.
    """

    rule: CheckRule
    at: str
    grades: dict[str, Grade] = {}
    case: str | None = None


class GradedMark(NamedTuple):
    """A mark beside a check's grade of its answer."""

    mark: Mark
    grade: Grade
    agrees: bool
    threshold: float


class CheckVersion(NamedTuple):
    """How one version of a check agrees with the marks that it scored, which `judged` has by id."""

    agreement: Agreement
    judged: dict[str, GradedMark]


class CheckAgreement(NamedTuple):
    """A check's marks, beside its newest version and the one `before` that scored any of them.

    `errors` are the newest version's grades that have no score.
    """

    check: str
    marks: Sequence[Mark]
    now: CheckVersion
    before: CheckVersion | None
    errors: list[Grade]

    @property
    def unscored(self) -> int:
        return len(self.marks) - len(self.now.judged)

    @property
    def newest_first(self) -> list[Mark]:
        return sorted(self.marks, key=lambda mark: mark.at, reverse=True)

    @property
    def disagreements(self) -> list[GradedMark]:
        """Wrong answers that pass come first, and of each kind the furthest from the threshold."""
        return sorted(
            (each for each in self.now.judged.values() if not each.agrees),
            key=lambda each: (each.mark.right, -abs((each.grade.score or 0) - each.threshold)),
        )

    def changed(self, *, to_agree: bool) -> int:
        """On how many marks the newest version has come to agree, or has ceased to."""
        earlier = self.before.judged if self.before else {}
        return sum(
            id in earlier and earlier[id].agrees != each.agrees == to_agree
            for id, each in self.now.judged.items()
        )


def scoring_of(answer: GradedAnswer) -> Scoring:
    return Scoring(answer.rule, answer.run, {answer.id: answer.grade}, answer.case)


def check_agreements(
    marks: Mapping[str, Mark], later: Iterable[Scoring], shared: Container[str] | None = None
) -> list[CheckAgreement]:
    """One for each check that has marks. `later` adds to the grades that the marks hold.

    :param shared: The names of the checks that all cases have, if that is known. Any other is a
        case's own, and one of that name in another case is no version of it.
    """
    every = [*(scoring_of(mark.answer) for mark in marks.values()), *later]
    by_case: dict[str, list[Scoring]] = defaultdict(list)
    for scoring in every:
        for case in {
            scoring.case,
            *(marks[id].answer.case for id in scoring.grades if id in marks),
        }:
            by_case[case or ""].append(scoring)

    @cache
    def history(check: str, case: str | None) -> list[Scoring]:
        return versions(every if case is None else by_case[case], check)

    by_check: dict[str, list[_History]] = defaultdict(list)
    for id, mark in sorted(marks.items()):
        check = mark.answer.rule.name
        case = None if shared is None or check in shared else mark.answer.case
        by_check[check].append(_History(id, mark, history(check, case)))
    return [_check_agreement(check, by_check[check]) for check in sorted(by_check)]


class _History(NamedTuple):
    """A mark, with the versions of its check, newest first."""

    id: str
    mark: Mark
    versions: Sequence[Scoring]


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


def _check_agreement(check: str, histories: Sequence[_History]) -> CheckAgreement:
    ages = range(1, max(len(each.versions) for each in histories))
    scored = (age for age in ages if any(_grade(each, age) is not None for each in histories))
    age = next(scored, None)
    newest = (each.versions[0].grades.get(each.id) for each in histories)
    return CheckAgreement(
        check,
        [each.mark for each in histories],
        _version(histories, 0),
        _version(histories, age) if age else None,
        [grade for grade in newest if grade is not None and grade.score is None],
    )


def _grade(history: _History, age: int) -> Grade | None:
    """The grade from the version that is `age` before the newest, if it has a score."""
    grade = history.versions[age].grades.get(history.id) if age < len(history.versions) else None
    return None if grade is None or grade.score is None else grade


def _version(histories: Sequence[_History], age: int) -> CheckVersion:
    """A case's own check that has no version so old counts with its oldest."""
    judged, scored = {}, []
    for history in histories:
        own_age = min(age, len(history.versions) - 1)
        rule, right = history.versions[own_age].rule, history.mark.right
        threshold = 1.0 if rule.needs_reference else rule.threshold  # as good as the reference
        if (grade := _grade(history, own_age)) is not None:
            score = grade.score or 0.0
            agrees = (score >= threshold) == right
            judged[history.id] = GradedMark(history.mark, grade, agrees, threshold)
            scored.append(ScoredMark(right, score, threshold))
    return CheckVersion(agreement(scored, threshold), judged)
