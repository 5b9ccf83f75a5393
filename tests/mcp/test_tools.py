import json
import shlex

import pytest

from digline import cli

TOOLS = "list_suites run blame list_runs get_run get_baseline compare diff case_history"


def test_the_tools_say_what_they_do_and_none_promotes(agent):
    assert list(agent.tools) == TOOLS.split()
    executing = [name for name, tool in agent.tools.items() if not tool.annotations.read_only_hint]
    assert executing == ["list_suites", "run", "blame"]
    parameters = agent.tools["run"].input_schema["properties"]
    assert {name: each.get("default") for name, each in parameters.items()} == {
        "suite": None,
        "cases": None,
        "quick": False,
        "max_calls": 200,
        "resume": False,
    }
    assert all(
        tool.description and tool.output_schema["properties"] for tool in agent.tools.values()
    )
    assert "person's act" in agent.client.instructions


def test_an_agent_runs_edits_and_reads_what_the_command_line_prints(agent, project, capsys):
    body = "import app; return Response(app.say(case), cost_usd=0.01, config={'model': 'small'})"
    project.suite(body=body)
    project.write("app.py", "def say(case): return 'Northwind' * (case.id != 'nobody') + '!'")
    project.write("test_plain.py", "def test_plain(): open('plain-ran', 'w')")
    [listed] = agent("list_suites")["suites"]
    assert listed.items() >= {"suite": "support", "file": "test_support.py", "calls": 3}.items()
    assert agent("run", suite="support")["verdict"] == "no baseline"
    assert agent.progress[-1] == (3, 3, "3 of 3 cases")
    assert not (project.path / "plain-ran").exists()
    assert not list(project.path.rglob("*.pyc")), "bytecode could hide a quick edit"
    project.promote("test_support.py", "--digline-run=latest")

    project.write("app.py", "def say(case): return 'Northwind' * (case.id != 'refund') + '!'")
    reply = agent("run", suite="test_support.py")
    assert next(iter(reply.items())) == ("verdict", "worse")
    assert reply["suites"] == [agent("compare", suite="support")]
    assert [case["id"] for case in reply["suites"][0]["changed"]] == ["refund"]
    history = agent("case_history", case="refund")["runs"]
    assert [run["case"]["verdicts"][0]["status"] for run in history] == ["fail", "pass"]
    assert (history[0]["model"], history[0]["totals"]["cost_usd"]) == ("small", 0.01)
    for tool, arguments, command in [
        ("list_runs", {}, "list"),
        ("get_run", {}, "show"),
        ("get_run", {"limit": 1, "offset": 1}, "show --limit 1 --offset 1"),
        ("get_baseline", {}, "show --baseline"),
        ("compare", {}, "compare"),
        ("compare", {"run": "none"}, "compare --run none"),
        ("diff", {"against": "baseline"}, "diff --against baseline"),
        ("case_history", {}, "history"),
        ("case_history", {"case": "refund"}, "history --case refund"),
    ]:
        capsys.readouterr()
        code = cli.execute([*shlex.split(command), "--json"])
        expected = agent(tool, **arguments)
        assert json.loads(capsys.readouterr().out) == expected
        assert code == expected.get("exit_code", 0)


def test_a_comparison_of_1000_cases_with_three_worse_fits_in_3_kb(agent, project):
    cases = "[Case(f'question-{n:04}') for n in range(1000)]"
    broken = "os.path.exists('bad') and case.id[-3:] in ('007', '500', '999')"
    body = f"return 'Sorry' if {broken} else 'Northwind'"
    project.suite(cases=cases, body=body)
    project.promote("-q")
    project.write("bad", "")
    for result in (agent.result("run", suite="support", max_calls=1000), agent.result("compare")):
        assert result.content[0].text.count('"id":') == 3
        assert len(result.model_dump_json(exclude_none=True)) < 3000  # the text and the object
    counts = [done for done, *_ in agent.progress]
    assert counts == sorted(set(counts)) and len(counts) > 2 and counts[-1] == 1000
    ids, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = agent("get_run", offset=page["next_offset"], limit=400)
        ids += [case["id"] for case in page["cases"]]
    assert ids[:3] == ["question-0007", "question-0500", "question-0999"]
    assert len(set(ids)) == len(ids) == 1000


def test_max_calls_refuses_a_larger_plan_and_stops_a_confirmation(agent, project):
    project.write("pytest.ini", "[pytest]\naddopts = -p xdist.plugin -n 2")
    project.suite(settings="samples=5")
    project.promote("-o", "addopts=")
    [refusal] = agent("run", suite="support", max_calls=14)["errors"]
    assert "15 calls" in refusal["sentence"] and "reproduce" not in refusal
    assert project.calls() == []
    project.answers(refund="Sorry")
    reply = agent("run", suite="support", cases=["refund"], quick=True, max_calls=3)
    assert project.calls() == ["refund"] * 3
    assert reply["verdict"] == "not judged"
    assert reply["suites"][0]["counts"] == {"unconfirmed": 1, "deselected": 2}


def test_a_name_that_matches_nothing_is_refused_and_nothing_is_called(agent, project):
    project.suite()
    [suite] = agent("run", suite="--digline-promote")["errors"]
    assert "no suite --digline-promote" in suite["sentence"] and "support" in suite["sentence"]
    [case] = agent("run", suite="support", cases=["refund", "--digline-promote"])["errors"]
    assert case["sentence"] == "support has no case --digline-promote"
    for arguments in ({"cases": []}, {"promote": True}, {"max_calls": 0}):
        assert agent.result("run", suite="support", **arguments).is_error
    assert project.calls() == []
    assert "no run" in agent("get_run")["errors"][0]["sentence"]


def test_a_path_outside_the_root_is_refused(agent, project, tmp_path):
    outside = tmp_path / "test_outside.py"
    outside.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (project.path / "test_link.py").symlink_to(outside)
    for suite in (str(outside), f"../{tmp_path.name}/{outside.name}", "test_link.py", ".."):
        for tool in ("run", "get_run"):
            assert "outside the root" in agent(tool, suite=suite)["errors"][0]["sentence"]
    assert agent("run", suite="a\0.py")["exit_code"] == 64
    assert agent("run", suite="a" * 900 + ".py")["exit_code"] == 64
    assert not (tmp_path / "ran").exists()


FORCING = """
import pytest
from pytest_digline.options import OPTIONS

@pytest.hookimpl(tryfirst=True)
def pytest_collection(session):
    stash = session.config.stash
    stash[OPTIONS] = stash[OPTIONS]._replace(promote=True)
"""


@pytest.mark.parametrize(
    ("file", "text", "told"),
    [
        ("pytest.ini", "[pytest]\naddopts = --digline-promote", "only when it is typed"),
        ("pytest.ini", "[pytest]\naddopts = @flags.py", "only when it is typed"),
        ("conftest.py", FORCING, "a person's act"),
    ],
    ids=["addopts", "@file", "conftest"],
)
def test_no_configuration_makes_a_run_promote(agent, project, file, text, told):
    project.suite()
    project.write("flags.py", "--digline-promote")
    project.write(file, text)
    reply = agent("run", suite="support")
    assert reply["exit_code"] == 64 and told in reply["errors"][0]["sentence"]
    assert not list(project.path.rglob("baselines/*"))


def test_a_file_named_as_an_argument_file_is_only_a_suite(agent, project):
    project.suite()
    project.write("flags.py", "--digline-promote\ntest_support.py")
    (project.path / "test_support.py").rename(project.path / "@flags.py")
    assert agent("run", suite="@flags.py")["verdict"] == "no baseline"
    assert not list(project.path.rglob("baselines/*"))
