import os
import subprocess
import sys

import pytest


@pytest.fixture
def regressed(project):
    """A promoted run, and then one in which refund got worse."""
    project.suite(body="return Response(ask(case), cost_usd=0.25, config={'model': 'small'})")
    project.promote()
    project.answers(refund="Sorry zq-answer")
    project.pytest()
    return project


def test_compare_exits_with_the_code_of_the_gate_and_shows_both_answers(regressed, digline):
    worse, fine = regressed.suite_store().run_keys()
    code, text = digline("compare")
    assert code == 1
    assert "- Hello from Northwind\n  + Sorry zq-answer" in text
    assert f"--digline-promote --digline-run={worse}" in text
    assert digline("compare", "--run", fine)[0] == 0
    regressed.answers(refund=None)
    regressed.pytest()
    code, reply = digline("compare", "--json")
    assert (code, reply["verdict"]) == (2, "not judged")
    assert reply["changed"][0]["error"]["message"] == "the answer is None"


def test_list_and_history_follow_the_runs_newest_first(regressed, digline):
    worse, fine = regressed.suite_store().run_keys()
    _, first, second = digline("list")[1].splitlines()
    assert " ".join(first.split()) == f"{worse} support worse 1 worse, 2 unchanged $0.75 small"
    assert second.split()[:2] == [fine, "baseline"]
    assert "1 more: --offset 1" in digline("list", "--limit", "1")[1]
    assert digline("list", "--run", fine, "--json")[1]["total_runs"] == 1
    suite = digline("history")[1].splitlines()
    assert suite[2].split() == [worse, "0.667", "0.900", "$0.75", "small"]
    case = digline("history", "--case", "refund")[1].splitlines()
    assert case[2].split() == [worse, "fail", "pass", "0.9", "$0.25", "small"]


def test_a_damaged_run_hides_no_other(regressed, digline):
    regressed.suite_store().run_file("latest").path.write_text("{\n")
    code, reply = digline("list", "--json")
    assert code == 0
    assert [run["verdict"] for run in reply["runs"]] == ["unreadable", "promoted"]
    assert "damaged at line 1" in digline("history")[1]


def test_diff_tells_a_real_difference_from_one_that_could_be_chance(project, digline):
    ids = [f"c{n}" for n in range(20)]
    project.suite(ids, marks="import pytest\n@pytest.mark.parametrize('model', ['a', 'b'])")
    source = project.path / "test_support.py"
    source.write_text(source.read_text().replace("test_support(case)", "test_support(case, model)"))
    project.pytest()
    project.answers(c1="no")
    project.pytest("-k", "[a-")
    code, text = digline("diff", "--suite", "support[a]")
    assert code == 0 and "cannot be told apart" in text and "pass → fail" in text
    project.answers(**dict.fromkeys(ids[:15], "no"))
    project.pytest("-k", "[a-")
    code, reply = digline(
        "diff", "--suite", "support[a]", "--against-suite", "support[b]", "--json"
    )
    assert (code, reply["verdict"], reply["total_moved"]) == (1, "worse", 15)
    assert (len(reply["moved"]), reply["next_offset"]) == (10, 10)
    code, text = digline("diff", "--suite", "support[b]", "--against-suite", "support[a]")
    assert code == 0 and "is better than" in text


def test_two_projections_are_compared_with_no_store(regressed, digline, tmp_path):
    (tmp_path / "old.jsonl").write_text(digline("export")[1])
    (tmp_path / "new.jsonl").write_text(digline("export", "--run", "latest")[1])
    pair = ["-C", str(tmp_path), "compare", "new.jsonl", "--against"]
    code, text = digline(*pair, "old.jsonl")
    assert code == 1 and "1 worse, 2 unchanged" in text and "refund" not in text
    assert digline(*pair, "old.jsonl", "--json")[1]["counts"] == {"worse": 1, "unchanged": 2}
    clear = regressed.suite_store().baseline_path
    assert "not a projection" in digline(*pair, str(clear))[1]
    assert digline(*pair, "missing.jsonl")[0] == 64


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("show --suite other", "no such suite"),
        ("show --case other", "has no case other"),
        ("show --run ../../x", "no such run"),
        ("history --case other", "no run of support has a case other"),
        ("diff", "no run before"),
        ("show --baseline", "has no baseline"),
        ("compare --against x", "digline diff"),
        ("list --limit 0", "--limit"),
        ("-C nowhere list", "cannot enter nowhere"),
    ],
)
def test_a_wrong_request_exits_64_and_names_the_cause(project, digline, arguments, told):
    project.suite()
    project.pytest()
    code, text = digline(*arguments.split())
    assert code == 64 and told in text and ".py:" not in text
    code, reply = digline(*arguments.split(), "--json")
    assert (code, reply["verdict"]) == (64, "refused")


def test_a_bug_exits_70_with_a_traceback_for_the_person_alone(regressed, digline, monkeypatch):
    monkeypatch.setattr("digline.core.lifecycle.results.CONCLUSIONS", {})
    code, text = digline("show")
    assert code == 70 and "Traceback" in text
    code, reply = digline("show", "--json")
    [error] = reply["errors"]
    assert code == 70 and error["unexpected"] and "message" not in error


def test_an_old_console_or_a_closed_pipe_leaves_the_exit_code_alone(regressed):
    regressed.answers(refund="\u65e5\x1b[2J")
    regressed.pytest()
    command = [sys.executable, "-m", "digline", "compare"]
    old = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (old.returncode, old.stderr) == (1, b"")
    assert b"pass -> fail" in old.stdout and rb"\u65e5\x1b[2J" in old.stdout
    reading, writing = os.pipe()
    os.close(reading)
    for arguments, code in ((["list"], 0), (["run", "-k", "parcel"], 0)):
        closed = subprocess.run([*command[:3], *arguments], stdout=writing, stderr=subprocess.PIPE)
        assert (closed.returncode, closed.stderr) == (code, b"")
    os.close(writing)
