"""Which version of a check each mark is set beside."""

from digline import Response
from digline.core.analysis.marks import GradedAnswer, Mark
from digline.core.analysis.scorings import Scoring, check_agreements
from digline.core.records.documents import FORMAT, CaseInput, CheckRule, Grade
from digline.report.agreement_text import figures


def marks_of(*rows):
    """A row has a case, its rule, the score that it gave in run "1", and the mark."""
    marks = {}
    for case, rule, score, right in rows:
        grade = Grade(rule.name, "pass", score)
        answer = GradedAnswer(case, CaseInput(), Response("text"), rule, grade, "1", 0)
        marks[answer.id] = Mark(FORMAT, right, "", answer)
    return marks


def test_the_best_threshold_comes_with_what_it_costs_in_right_answers():
    rule = CheckRule("tone", "d", 0.5)
    scored = [(0.6, False), (0.7, False), (0.6, True), (0.9, True), (0.9, True), (0.9, True)]
    marks = marks_of(*((f"c{n}", rule, *each) for n, each in enumerate(scored)))
    rows = dict(figures(*check_agreements(marks, [])))
    assert rows["right answers passed"].startswith("100%")
    assert rows["best threshold"].startswith("0.9")
    assert rows["right passed at it"].startswith("75%")


def test_judges_that_two_cases_have_under_one_name_are_not_versions_of_each_other():
    one, other = CheckRule("own", "d1", 0.5), CheckRule("own", "d2", 0.9)
    marks = marks_of(("a", one, 0.7, True), ("b", other, 0.7, False))
    [found] = check_agreements(marks, [], shared=())
    assert (found.before, found.unscored, found.disagreements) == (None, 0, [])
    assert (found.now.agreement.threshold, found.now.agreement.confusion.kappa) == (None, 1)

    grades = {next(iter(marks)): Grade("own", "fail", 0.1)}
    [found] = check_agreements(marks, [Scoring(CheckRule("own", "d3", 0.5), "2", grades)], ())
    assert (found.unscored, found.changed(to_agree=False)) == (0, 1)
