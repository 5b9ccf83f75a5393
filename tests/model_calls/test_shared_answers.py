"""Model calls among the answers that a team shares."""

import shutil

import pytest

PROMPT = " ".join(f"Rule number {n} of the handbook." for n in range(700))


def forget_runs(project):
    shutil.rmtree(project.path / ".digline/default/runs")


def stored(folder):
    return "".join(path.read_text() for path in folder.rglob("*.jsonl"))


@pytest.mark.parametrize("place", ["repository", "url"])
def test_a_long_prompt_is_shared_once_and_its_change_is_shown(project, app, model, place):
    folder = project.path / ("bucket" if place == "url" else ".digline/default/answers")
    app.suite(f"samples=5, answers={folder.as_uri() if place == 'url' else place!r}")
    app.change(system=PROMPT)
    project.promote()
    assert stored(folder).count("number 350 ") == 1
    forget_runs(project)
    app.change(system=PROMPT.replace("number 350 ", "the best "))
    model.answer = lambda asked: "Hi"
    result = project.pytest("-k", "refund")
    result.stdout.fnmatch_lines(["*- *Rule number 350 of the*", "*+ *Rule the best of the*"])


def test_a_text_that_no_case_has_any_more_leaves_the_repository(project, app, model):
    folder = project.path / ".digline/default/answers"
    app.suite("answers='repository'")
    app.change(system=PROMPT)
    project.promote()
    app.change(system=PROMPT.replace("Rule", "Law"))
    project.promote("-k", "refund")
    assert "Rule number 350 " in stored(folder)
    project.promote()
    assert "Rule number" not in stored(folder)
    assert stored(folder).count("Law number 350 ") == 1


def test_a_lost_text_changes_no_verdict_and_the_next_promotion_restores_it(project, app, model):
    app.suite("answers='repository'")
    app.change(system=PROMPT)
    project.promote()
    next((project.path / ".digline/default/answers").rglob("texts/*")).unlink()
    forget_runs(project)
    app.change(system=PROMPT, longest=5)
    result = project.pytest()
    result.stdout.fnmatch_lines(["*got worse"])
    result.stdout.no_fnmatch_line("*same replies*")
    app.change(system=PROMPT)
    project.promote()
    forget_runs(project)
    app.change(system=PROMPT, longest=5)
    project.pytest().stdout.fnmatch_lines(["*same replies*"])
