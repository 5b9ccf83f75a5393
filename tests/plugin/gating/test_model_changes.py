"""Another model behind an alias, and calls that cost more or take longer."""

import pytest
from msgspec.structs import replace

from digline.core.gate.suite import compare
from digline.core.lifecycle.projection import as_served
from tests.core.lifecycle.test_projection import Names

BODY = """now = {"model": "m-01", "usd": 0.001, "ms": 200}
    now.update(json.loads((HERE / "answers.json").read_text()))
    config = {"model": "m", "resolved_model": now.get(case.id, now["model"])}
    return Response("Northwind", cost_usd=now["usd"], latency_ms=now["ms"], config=config)"""
PHRASE = "another model answered: m-01 → m-02"


def write(project, *, canary):
    cases = f"[Case('a'), Case('b'), Case('c'), Case('bird', canary={canary})]"
    project.suite(cases=cases, checks='[Contains("Northwind")]', body=BODY)


def test_another_model_fails_a_canary_and_is_in_every_heading(project, digline):
    write(project, canary=True)
    project.promote()
    project.answers(model="m-02")
    result = project.pytest("--digline-markdown=summary.md", "--digline-html=report.html")
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        [f"support[[]bird] is a canary, and {PHRASE}", f"support: 1 canary moved, *· {PHRASE}"]
    )
    _, reply = digline("compare", "--json")
    assert (reply["verdict"], reply["other_model"]) == (
        "worse",
        {"approved": ["m-01"], "now": ["m-02"]},
    )
    heading = (project.path / "summary.md").read_text().partition("###")[2].splitlines()[0]
    assert "worse · another model answered" in heading
    assert f"{PHRASE}</h1>" in (project.path / "report.html").read_text()
    project.promote("--digline-run=latest")
    project.pytest().stdout.no_fnmatch_line("*another model*")


def test_without_a_canary_another_model_is_green_and_still_heads_the_summary(project):
    write(project, canary=False)
    project.promote()
    project.answers(model="m-02")
    result = project.pytest()
    result.stdout.fnmatch_lines([f"support: 4 unchanged · *{PHRASE}", "  approve it: *"])
    assert result.ret == 0


def test_part_of_a_suite_that_two_models_answer_has_no_other_model(project):
    write(project, canary=True)
    project.answers(bird="m-02")
    project.promote()
    result = project.pytest("-k", "bird")
    result.stdout.no_fnmatch_line("*another model*")
    assert result.ret == 0


@pytest.mark.parametrize("older_baseline", [False, True])
def test_projections_see_another_model_and_name_none(project, older_baseline):
    write(project, canary=True)
    project.promote()
    project.answers(model="m-02")
    project.pytest()
    run, baseline = project.suite_store().run("latest"), project.suite_store().baseline().run
    if older_baseline:
        cases = {id: replace(case, per_call=None) for id, case in baseline.cases.items()}
        baseline = replace(baseline, cases=cases)
    names = Names()
    projected = compare(as_served(run, names), as_served(baseline, names))
    assert projected.counts == compare(run, baseline).counts == {"moved": 1, "unchanged": 3}
    assert projected.other_model.now == (names.token("target setting value", "m-02"),)


def test_a_cost_and_a_latency_that_moved_are_said_until_they_are_promoted(project, digline):
    write(project, canary=False)
    project.promote()
    project.answers(usd=0.00105, ms=230)
    project.promote().stdout.fnmatch_lines(["*changes nothing*"])
    project.answers(usd=0.005, ms=1000)
    result = project.pytest("--digline-markdown=summary.md")
    said = ["cost a call rose 5.0-fold: $0.0010 → $0.0050"]
    said += ["latency a call rose 5.0-fold: 200 ms → 1,000 ms"]
    result.stdout.fnmatch_lines([f"  {line}" for line in said])
    assert result.ret == 0
    assert said[1] in (project.path / "summary.md").read_text("utf-8")
    assert set(said) <= set(digline("compare", "--json")[1]["notes"])
    project.promote().stdout.fnmatch_lines([f"  accepted: {line}" for line in said])
    project.pytest().stdout.no_fnmatch_line("*a call rose*")
