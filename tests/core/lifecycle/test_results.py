"""The pure decisions about a run: its mode, its result, and the sample that stands for a case."""

import pytest
from msgspec.structs import replace

from digline import Response
from digline.core.basics.refusal import Failure
from digline.core.gate.case import Gate
from digline.core.gate.suite import BUG, GOT_WORSE, NOT_JUDGED, REFUSED, Finding, compare
from digline.core.lifecycle import modes
from digline.core.lifecycle.modes import Mode
from digline.core.lifecycle.results import Orphan, SessionFailure, SessionResult, SuiteResult
from digline.core.records.documents import Grade, Sample
from digline.core.records.samples.sample_choice import reason_for, sample_to_show
from tests.support.documents import RULES, baseline_of, run_of

APPROVED = baseline_of(a=1, b=1)


def result(run, baseline=APPROVED, **more):
    return SuiteResult(run, compare(run, baseline), **more)


@pytest.mark.parametrize(
    ("score", "outcome", "red"),
    [
        (1, "unchanged", False),
        (0, "worse", True),
        (None, "error", True),
        ("skipped", "skipped", False),
    ],
)
def test_a_case_is_red_when_it_is_worse_or_has_no_score(score, outcome, red):
    case = Gate(RULES, APPROVED).compare_case(run_of(a=score).cases["a"])
    assert (case.outcome, case.red) == (outcome, red)


@pytest.mark.parametrize(
    ("suite", "conclusion", "code"),
    [
        (result(run_of(a=1, b=1)), "no worse", 0),
        (result(run_of(a=1, b=1), None), "no baseline", 0),
        (result(run_of(a="skipped", b="skipped")), "nothing judged", 0),
        (result(run_of(a=0, b=None)), "worse", GOT_WORSE),
        (result(run_of(a=1, b=None)), "not judged", NOT_JUDGED),
        (result(run_of(a=0, b=1), promoted=APPROVED), "promoted", 0),
        (result(run_of(a=0, b=1), refusal=Failure("no")), "refused", REFUSED),
    ],
)
def test_a_suite_and_a_session_of_it_alone_have_one_conclusion(suite, conclusion, code):
    for each in (suite, SessionResult((suite,))):
        assert (each.conclusion, each.exit_code) == (conclusion, code)


def test_a_session_is_as_grave_as_its_gravest_part_and_as_weak_as_its_weakest():
    fine, first = result(run_of(a=1, b=1)), result(run_of(a=1), None)
    gone = Orphan("test_gone.py", Finding("orphan", "it is gone"), None)
    bug = SessionFailure(Failure("oops"), BUG)
    assert SessionResult(()).conclusion == "nothing judged"
    assert SessionResult((fine, first)).conclusion == "no baseline"
    assert SessionResult((fine,), orphans=(gone,)).conclusion == "worse"
    assert SessionResult((fine,), (gone,), (bug,)).conclusion == "digline failed"


def test_a_session_is_never_green_when_pytest_is_red():
    session = SessionResult((result(run_of(a=1, b=1)),), pytest_status=1)
    assert session.exit_code == NOT_JUDGED
    assert "no suite's result" in session.errors[0].sentence
    assert not SessionResult((result(run_of(a=0, b=1)),), pytest_status=1).errors


@pytest.mark.parametrize(
    ("mode", "kept"),
    [(Mode.FRESH, ""), (Mode.REJUDGED, ""), (Mode.RESUMED, "a"), (Mode.REUSED, "abcd")],
)
def test_each_mode_keeps_its_own_part_of_a_stored_run(mode, kept):
    stored, gate = run_of(a=0, b=None, c="pending"), Gate(RULES, APPROVED)
    assert "".join(id for id in "abcd" if modes.kept_result(mode, stored, gate, id)) == kept


def test_a_run_is_unfinished_for_a_missing_score_and_not_for_a_failing_strict_check():
    strict = replace(RULES, checks=(replace(RULES.checks[0], strict=True),))
    assert not modes.is_unfinished(run_of(strict, a=0))
    assert modes.is_unfinished(run_of(a=None))
    assert modes.is_unfinished(run_of(a="pending"))


def test_a_whole_run_hides_older_ones_from_resuming_and_a_finished_part_does_not():
    broken, part, whole = run_of(a=None, b=1), run_of(a=1, b="deselected"), run_of(a=1, b=1)
    assert modes.run_to_resume([part, broken], None) is broken
    assert modes.run_to_resume([whole, broken], None) is whole
    assert modes.run_to_resume([broken], (1, 2)) is None


def test_the_sample_shown_is_the_lowest_by_the_checks_that_are_red():
    def sample(index, red, other):
        scores = {"red": red, "other": other}
        grades = (Grade(name, "fail", n, f"{name} {index}") for name, n in scores.items())
        return Sample("a", index, Response("text"), tuple(grades))

    samples = [Sample("a", 0), sample(1, 0.6, 0.0), sample(2, 0.5, 0.9)]
    assert sample_to_show(samples, {"red"}).index == 2
    assert sample_to_show(samples, ()).index == 1
    assert sample_to_show(samples[:1], ()).index == 0
    assert reason_for("red", samples, samples[2]).reason == "red 2"
    assert reason_for("other", samples, samples[2]).reason == "other 2"
