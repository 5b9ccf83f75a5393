"""A run that is being made is locked, and is shown as running."""

import time

WAITS = """
import time
def slow(case):
    answer = ask(case)
    while case.id == "refund" and not (HERE / "go").exists():
        (HERE / "waiting").touch()
        time.sleep(0.02)
    return answer
"""


def test_a_live_run_is_not_resumed_promoted_or_pruned_and_a_killed_one_is_freed(project, digline):
    project.suite(marks=WAITS, body="return slow(case)")
    child = project.start()
    try:
        while not (project.path / "waiting").exists():
            assert child.poll() is None
            time.sleep(0.02)
        assert digline("list", "--json")[1]["runs"][0]["verdict"] == "running"
        code, compared = digline("compare")
        assert code == 2 and "still being made, with 2 cases to go" in compared
        assert "--digline-resume" not in compared
        project.pytest("--digline-resume").stderr.fnmatch_lines(["*is running in another process*"])
        promoting = project.pytest("--digline-promote", "--digline-run=latest")
        promoting.stdout.fnmatch_lines(["*it is still running*"])
        project.pytest("-k", "password")
        assert "removed 1 run, kept 1" in digline("prune", "--keep=0")[1]
    finally:
        child.kill()
        child.communicate()
    assert digline("list", "--json")[1]["runs"][0]["verdict"] == "unfinished"
    assert "removed 0 runs, kept 1" in digline("prune", "--keep=0")[1]
    project.write("go", "")
    project.calls()
    project.pytest("--digline-resume").assert_outcomes(passed=4)
    assert project.calls() == ["refund", "password"]
    assert "removed 1 run, kept 0" in digline("prune", "--keep=0")[1]
    assert not list(project.suite_store().runs_folder.iterdir())


def test_a_run_that_another_process_finished_meanwhile_is_not_resumed_again(project):
    project.suite()
    project.answers(refund=None)
    project.pytest()
    project.answers()
    project.calls()
    project.write(
        "racing.py",
        """
        import subprocess, sys
        def pytest_collection_finish():
            subprocess.run([sys.executable, "-m", "pytest", "--digline-resume"], check=True)
        """,
    )
    project.pytester.syspathinsert()
    assert project.pytest("--digline-resume", "-p", "racing").ret == 4
    assert project.calls() == ["refund"]
