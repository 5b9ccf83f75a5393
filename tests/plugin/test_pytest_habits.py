"""Ways around the gate that people take by accident. None of them ends green."""

import sys

import pytest

from digline import RefusedError
from digline.runs.merging import merge
from digline.store.workspace import Workspace

TWO = """
@digline.suite([Case("other")], [Contains("Northwind")])
def test_other(case):
    return ask(case)
"""
IN_A_CLASS = """
import pytest, unittest, digline
from digline.checks import Contains

class TestBot({base}):
    @pytest.fixture(autouse=True)
    def bot(self):
        self.answer = "ok"

    {decorator}
    @digline.suite([digline.Case("a"), digline.Case("b")], [Contains("ok")], shared_fixtures=True)
    def test_bot(self, case):
        return getattr(self, "answer", "no")
"""


@pytest.fixture
def promoted(project):
    project.suite(marks=TWO)
    project.promote()
    return project


def test_a_class_method_is_gated(project):
    project.write("test_it.py", IN_A_CLASS.format(base="", decorator="@classmethod"))
    project.pytest().assert_outcomes(failed=2, passed=1)


def test_a_shared_fixture_sets_up_the_instance_that_every_case_gets(project):
    project.write("test_it.py", IN_A_CLASS.format(base="", decorator=""))
    project.pytest().assert_outcomes(passed=3)


def test_a_suite_in_a_unittest_class_is_refused(project):
    project.write("test_it.py", IN_A_CLASS.format(base="unittest.TestCase", decorator=""))
    project.pytest().stdout.fnmatch_lines(["*cannot be a method of a unittest.TestCase*"])


def test_a_skip_mark_cannot_hide_a_stored_regression(project):
    project.suite(marks="import pytest\n@pytest.mark.skipif(os.path.exists('off'), reason='')")
    project.promote()
    project.answers(refund="Sorry")
    project.pytest()
    project.write("off", "")
    project.pytest("--digline-run=latest").assert_outcomes(skipped=3, failed=1)


def test_a_stored_run_that_lacks_selected_cases_fails_under_ci(promoted):
    promoted.pytest("-k", "refund")
    assert promoted.pytest("--digline-ci", "--digline-run=latest", "-k", "refund").ret == 0
    result = promoted.pytest("--digline-ci", "--digline-run=latest")
    result.stdout.fnmatch_lines(["  run * has no result for 2 cases: parcel, password"])
    assert result.ret == 1


def test_resume_leaves_out_a_suite_that_finished_in_another_session(promoted, monkeypatch):
    monkeypatch.setattr("digline.system.clock.now", lambda: "2100-01-01T00:00:00Z")
    promoted.answers(other=None)
    promoted.pytest("-k", "other")
    promoted.answers(refund="Sorry")
    promoted.calls()
    result = promoted.pytest("--digline-resume")
    result.assert_outcomes(passed=2, deselected=3)
    result.stdout.no_fnmatch_line("support:*")
    assert promoted.calls() == ["other"]


def test_resume_keeps_the_red_of_a_suite_that_finished_in_the_same_session(promoted):
    promoted.answers(other=None, refund="Sorry")
    promoted.pytest()
    promoted.answers()
    promoted.calls()
    promoted.pytest("--digline-resume").assert_outcomes(passed=5, failed=1)
    assert promoted.calls() == ["other"]


def test_last_failed_reruns_a_suite_whose_own_result_failed(promoted):
    promoted.suite(marks=TWO, ids=("refund",))
    promoted.write("test_unrelated.py", "def test_it(): assert 0")
    promoted.pytest()
    promoted.write("test_unrelated.py", "def test_it(): pass")
    promoted.pytest("--lf").assert_outcomes(passed=2, failed=1)


def test_last_failed_still_sees_a_renamed_suite(promoted):
    promoted.suite(marks=TWO, name="renamed")
    assert promoted.pytest().ret == promoted.pytest("--lf").ret == 1


def test_ci_announces_a_baseline_whose_suite_was_not_collected(promoted):
    promoted.write("test_unrelated.py", "def test_it(): pass")
    result = promoted.pytest("--digline-ci", "--ignore=test_support.py")
    result.stdout.fnmatch_lines(["suite support has a baseline, and did not run"])
    assert result.ret == 0


def test_a_suite_that_moved_to_another_file_is_offered_for_promotion(promoted):
    (promoted.path / "test_support.py").rename(promoted.path / "test_moved.py")
    result = promoted.pytest()
    result.stdout.fnmatch_lines(["  the suite has moved from test_support.py*", "  approve it:*"])


def test_a_target_that_changes_its_case_changes_no_other_call(project):
    body = "case.vars['turns'].append('x'); return 'Northwind' * (len(case.vars['turns']) == 1)"
    project.suite(cases="[Case('chat', vars={'turns': []})]", body=body, settings="samples=3")
    assert project.pytest().ret == project.pytest("--digline-rejudge=latest").ret == 0


def test_rejudging_the_latest_run_passes_over_rejudged_ones(promoted):
    promoted.pytest("--digline-rejudge=latest", "-k", "refund")
    promoted.pytest("--digline-rejudge=latest").assert_outcomes(passed=6)


def test_shards_of_different_code_are_refused(promoted):
    promoted.pytest("--digline-shard=1/2")
    promoted.suite(marks=TWO + "# edited")
    promoted.pytest("--digline-shard=2/2")
    with pytest.raises(RefusedError, match=r"different code \(test_support.py\)"):
        merge(Workspace(promoted.path), [])


def test_a_merge_is_red_when_a_suites_file_is_gone(promoted):
    promoted.write(
        "test_gone.py",
        "from test_support import *\ndel test_support, test_other\n" + TWO.replace("other", "gone"),
    )
    promoted.promote()
    (promoted.path / "test_gone.py").unlink()
    for share in ("1/2", "2/2"):
        promoted.pytest(f"--digline-shard={share}")
    result = promoted.digline("merge", "--markdown", "summary.md")
    result.stdout.fnmatch_lines(["suite gone has a baseline, and its file test_gone.py is gone*"])
    assert "digline: worse" in (promoted.path / "summary.md").read_text()
    assert result.ret == 1


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_trace_stops_in_the_target(project, kind):
    project.suite(ids=("refund",))
    suite = project.path / "test_support.py"
    suite.write_text(suite.read_text().replace("def test_support", f"{kind} test_support"))
    result = project.pytester.run(
        sys.executable, "-m", "pytest", "--trace", stdin=b"p case.id.upper()\nc\n"
    )
    result.stdout.fnmatch_lines(["> *test_support.py(*)test_support()", "*'REFUND'", "*2 passed*"])


def test_runxfail_fails_a_known_failure(project):
    project.suite()
    project.answers(refund="Sorry")
    project.promote()
    project.pytest("--runxfail").assert_outcomes(failed=1, passed=3)


def test_a_private_part_of_pytest_that_has_gone_is_a_refusal_that_names_the_release(project):
    project.suite()
    project.write(
        "conftest.py",
        """
        def pytest_collection_modifyitems(items):
            items[0]._fixtureinfo = None
        """,
    )
    result = project.pytest()
    result.stderr.fnmatch_lines([f"*does not fit pytest {pytest.__version__}*"])
    assert (result.ret, project.calls()) == (4, [])
