"""Deeper baselines, and the doubt that a shallow one leaves."""

import re
import shlex
from collections import Counter

import pytest

from digline.core.gate.depth import depth_of
from tests.plugin.gating.test_noise import IDS, write


@pytest.fixture
def sampled(project):
    write(project)
    project.promote()
    return project


def depths(project):
    cases = project.suite_store().baseline().run.cases
    return {id: depth_of(case) for id, case in cases.items() if depth_of(case) != 5}


def command_after(words, text):
    return shlex.split(re.search(f"{words}.*?: `?pytest ([^`\n]*)", text)[1])


def test_a_doubtful_case_is_green_and_its_command_settles_it(sampled, digline):
    sampled.answers(c3="01")
    result = sampled.pytest("--digline-markdown=summary.md", "--digline-html=report.html")
    result.assert_outcomes(passed=31)
    result.stdout.fnmatch_lines(
        ["support: 1 doubtful, 29 unchanged", "  doubtful*c3 contains 5/5*"]
    )
    assert "noise" not in result.stdout.str().partition("= digline =")[2]
    command = command_after("to settle", result.stdout.str())
    _, reply = digline("compare", "--json")
    assert (reply["verdict"], reply["changed"][0]["outcome"]) == ("no worse", "doubtful")
    assert shlex.split(reply["deepen"])[1:] == command
    assert command_after("to settle", (sampled.path / "summary.md").read_text()) == command
    page = (sampled.path / "report.html").read_text()
    assert "with 1 doubtful case" in page
    assert "test_support[c3]" in page.partition("to settle")[2].partition("</li>")[0]

    sampled.answers()
    sampled.calls()
    assert sampled.pytest(*command).ret == 0
    assert (sampled.calls(), depths(sampled)) == (["c3"] * 20, {"c3": 20})
    sampled.pytest().stdout.fnmatch_lines(["support: 30 unchanged"])
    assert len(sampled.calls()) == 150
    sampled.answers(c3="01")
    result = sampled.pytest()
    result.assert_outcomes(failed=1, passed=30)
    result.stdout.fnmatch_lines(["  contains*20/20 → 20/40*"])


def test_a_promotion_says_what_it_sees_and_what_deepening_costs(project):
    body = 'ask(case)\n    return Response("Northwind", cost_usd=0.002)'
    project.suite(IDS, '[Contains("Northwind")]', "samples=5", body)
    shallow = project.promote("-v").stdout
    shallow.fnmatch_lines(
        [
            "  with 5 samples a case, this baseline sees a steady case start to fail two times in "
            "three, and can miss one that fails less often",
            "  to see milder failures, deepen it for 600 calls, about $1.20: pytest *",
        ]
    )
    deep = project.pytest(*command_after("to see milder", shallow.str())).stdout
    deep.fnmatch_lines(["  with 20 samples a case, *start to fail half of the time, *"])
    assert (len(project.calls()), "deepen it" in deep.str()) == (600, False)


def test_deepening_a_suite_leaves_another_in_its_file_alone(project):
    other = "@digline.suite([digline.Case('a')], [Contains('a')])\ndef test_other(case): return 'a'"
    project.suite(["c1"], settings="samples=5", marks=other)
    said = project.promote("-v", "test_support.py::test_support").stdout.str()
    project.pytest(*command_after("to see milder", said))
    assert depths(project) == {"c1": 20}
    assert [each.stem for each in project.path.rglob("baselines/*")] == ["support"]


def test_an_ordinary_promotion_keeps_depth_unless_the_case_changed(sampled):
    sampled.promote("--digline-samples=20", "-k", "c7 or c8")
    sampled.promote().stdout.fnmatch_lines(["*changes nothing*"])
    sampled.answers(c7="0")
    said = sampled.promote().stdout.str()
    assert depths(sampled) == {"c8": 20}
    sampled.pytest(*command_after("c7 changed, and lost depth", said))
    assert depths(sampled) == {"c7": 20, "c8": 20}


def test_one_case_of_a_one_sample_suite_can_be_deepened_alone(project):
    write(project, "")
    project.promote().stdout.fnmatch_lines(["*cannot tell a regression from chance"])
    project.promote("--digline-samples=20", "-k", "c7")
    project.answers(c7="0" + "1" * 40, c8="0" + "1" * 40)
    project.pytest().stdout.fnmatch_lines(["support: 1 worse, 1 dip within noise, 28 unchanged"])


def test_a_deep_run_is_resumed_and_rejudged_at_its_depth(sampled):
    sampled.answers(c1="E")
    sampled.pytest("--digline-samples=8")
    sampled.answers()
    sampled.calls()
    refused = sampled.pytest("--digline-resume", "--digline-samples=9")
    assert "draws 8 samples a case" in refused.stdout.str() + refused.stderr.str()
    assert sampled.pytest("--digline-resume").ret == 0
    assert Counter(sampled.calls()) == {"c1": 8}
    assert sampled.pytest("--digline-rejudge=latest").ret == 0
    assert depth_of(sampled.suite_store().run("latest").cases["c1"]) == 8


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--digline-samples=2"], "use --digline-samples=3"),
        (["--digline-samples=101"], "from 2 to 100"),
        (["--digline-samples=20", "--digline-quick"], "cannot be combined"),
    ],
)
def test_a_depth_that_cannot_work_is_refused_before_any_call(project, flags, why):
    write(project, "false_alarm=0.001")
    result = project.pytest(*flags)
    assert why in result.stdout.str() + result.stderr.str()
    assert (result.ret, project.calls()) == (4, [])


def test_a_one_sample_suite_that_flips_on_the_same_code_is_told_to_sample(project):
    write(project, "")
    project.promote()
    project.answers(c4="0")
    project.pytest().stdout.fnmatch_lines(["  c4 flipped since run *: set samples=5 *"])
    project.answers()
    project.pytest().stdout.fnmatch_lines(["support: 30 unchanged", "  c4 flipped since run *"])
    file = project.path / "test_support.py"
    file.write_text(file.read_text() + "# edited\n")
    project.answers(c4="0")
    project.pytest().stdout.no_fnmatch_line("*flipped*")
