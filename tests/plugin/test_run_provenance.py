"""Which code a stored run was made with, and which run was made last."""

import time

import pytest

from tests.support.repositories import git


@pytest.fixture
def errored(project, monkeypatch):
    """A run with an error, in a repository whose store is in evals/ and whose prompt is not."""
    project.write("app/prompt.txt", "Be kind")
    project.write("evals/pytest.ini", "[pytest]\npythonpath = ../app")
    git(project.path, "init")
    git(project.path, "add", ".")
    git(project.path, "commit", "-m", "Begin")
    project.write("app/untracked_bot.py", "")
    project.write("app/prompt.txt", "Be brief")
    project.path /= "evals"
    monkeypatch.chdir(project.path)
    project.suite(marks="import untracked_bot")
    project.answers(refund=None)
    project.pytest()
    project.answers()
    project.calls()
    return project


@pytest.mark.parametrize(
    ("file", "text"),
    [("prompt.txt", "Be rude"), ("prompt.txt", "Be kind"), ("untracked_bot.py", "X = 1")],
)
def test_resume_notices_a_change_outside_the_stores_folder(errored, file, text):
    errored.write(f"../app/{file}", text)
    errored.pytest("--digline-resume").stderr.fnmatch_lines([f"*(../app/{file}) changed since*"])
    assert errored.calls() == []


def test_committing_the_same_code_changes_nothing(errored):
    git(errored.path.parent, "add", "app", "evals/test_support.py", "evals/.digline")
    git(errored.path, "commit", "-m", "Go on")
    errored.pytest("--digline-resume").assert_outcomes(passed=4)
    errored.promote("--digline-run=latest").stdout.no_fnmatch_line("*other code*")


def test_using_a_run_of_other_code_says_so(errored):
    errored.pytest("--digline-resume")
    errored.write("../app/prompt.txt", "Be rude")
    said = ["  run * was made on other code than is here now (../app/prompt.txt)"]
    errored.pytest("--digline-run=latest").stdout.fnmatch_lines(said)
    errored.promote("--digline-run=latest").stdout.fnmatch_lines(said)


def test_promoting_a_run_that_is_older_than_the_baseline_says_so(project):
    project.suite()
    project.answers(refund="no")
    project.pytest()
    project.answers()
    project.promote().stdout.no_fnmatch_line("*is older than*")
    newer, older = project.suite_store().run_keys()
    result = project.promote(f"--digline-run={older}")
    result.stdout.fnmatch_lines([f"  run {older} is older than run {newer}, which the baseline*"])


def test_latest_is_the_run_made_last_after_the_clock_steps_back(project, digline, monkeypatch):
    project.suite()
    with monkeypatch.context() as fast:
        ahead = time.time_ns() + 3600 * 10**9
        fast.setattr("digline.system.clock._last_tick", 0)  # restored, as a new process has it
        fast.setattr(time, "time_ns", lambda: ahead)
        project.promote()
    project.answers(refund="no")
    project.pytest()
    digline("prune", "--keep=1")
    assert digline("compare")[0] == 1
