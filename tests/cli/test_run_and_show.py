import json


def test_run_exits_with_the_code_of_the_gate(project):
    project.suite()
    project.promote()
    assert project.digline("run", "-q").ret == 0
    project.answers(refund=None)
    assert project.digline("run").ret == 2
    project.answers(refund=None, parcel="no")
    result = project.digline("run", "--json")
    assert result.ret == json.loads(result.stdout.str())["exit_code"] == 1
    project.suite(checks="[]")
    assert project.digline("run").ret == 64


def test_a_bug_in_digline_exits_70(project):
    project.suite()
    project.write("conftest.py", "import digline.core.gate.case as gate\ngate.GRAVITY.clear()")
    assert project.digline("run").ret == 70


def test_show_gives_scores_and_no_payload_and_imports_no_user_code(project):
    project.suite()
    project.answers(refund="zq-secret")
    project.pytest()
    project.write("test_support.py", "raise SystemExit(9)")
    result = project.digline("show", "--json")
    shown = json.loads(result.stdout.str())
    assert shown["key"] == project.suite_store().run_keys()[0]
    assert shown["aggregates"] == []
    [refund] = [case for case in shown["cases"] if case["id"] == "refund"]
    assert (
        refund["verdicts"][0].items() >= {"check": "contains", "status": "fail", "score": 0}.items()
    )
    assert "zq-secret" not in result.stdout.str()
    assert "refund" in project.digline("show").stdout.str()
    assert project.digline("show", "--run", "../../x").ret == 64


def test_a_wrong_flag_is_told_once_and_a_run_of_no_suite_is_refused(project):
    project.suite()
    wrong = project.digline("run", "--bogus")
    assert wrong.ret == 64 and wrong.stderr.str().count("--bogus") == 1
    assert project.digline("run", "-k", "nothing").ret == 64
    assert project.digline("run", "--collect-only").ret == 0
