"""An answer or a grade that was paid for is stored at once, and is not asked for again."""

from collections import Counter

import pytest

JUDGES = """
import signal

def paid(what):
    with open(HERE / "calls.log", "a") as log:
        log.write(what + "\\n")

def first(prompt):
    paid("first")
    return 1.0

def second(prompt):
    if (HERE / "outage").exists():
        raise ConnectionError
    if (HERE / "kill").exists() and (HERE / "calls.log").read_text().count("second") == 4:
        os.kill(os.getpid(), signal.SIGTERM)
    paid("second")
    return digline.Score(1.0, cost_usd=0.01)
"""
CHECKS = "[LlmRubric('a', first, threshold=0.5), LlmRubric('b', second, threshold=0.5)]"


def judged_suite(project, settings=""):
    body = "paid('target'); return Response('ok', cost_usd=1)"
    ids = tuple(f"c{n}" for n in range(10))
    project.suite(ids, checks=CHECKS, marks=JUDGES, body=body, settings=settings)


@pytest.mark.parametrize("settings", ["", "concurrency=4"])
def test_after_a_judges_outage_only_that_judge_is_asked(project, settings):
    judged_suite(project, settings)
    outage = project.write("outage", "")
    project.pytest().assert_outcomes(errors=10, passed=1)
    outage.unlink()
    resumed = project.pytest("--digline-resume")
    resumed.stdout.fnmatch_lines(["*plans 0 calls and 10 judge calls", "*10 new · $10.10"])
    assert Counter(project.calls()) == {"target": 10, "first": 10, "second": 10}
    [sample] = project.suite_store().run_file("latest").samples("c0").values()
    assert sample.response.output == "ok"
    assert [grade.status for grade in sample.grades] == ["pass", "pass"]
    project.promote("--digline-run=latest")


def test_sigterm_during_a_judges_call_loses_neither_the_answer_nor_the_grade_before(project):
    judged_suite(project)
    kill = project.write("kill", "")
    assert project.spawn().ret < 0
    kill.unlink()
    project.pytest("--digline-resume").assert_outcomes(passed=11)
    assert Counter(project.calls()) == {"target": 10, "first": 10, "second": 10}


def test_a_run_that_kept_no_answers_asks_for_them_again(project):
    judged_suite(project, "record_responses=False")
    outage = project.write("outage", "")
    project.pytest()
    outage.unlink()
    project.pytest("--digline-resume").stdout.fnmatch_lines(["*plans 10 calls and 20 judge calls"])
    assert Counter(project.calls())["target"] == 20
