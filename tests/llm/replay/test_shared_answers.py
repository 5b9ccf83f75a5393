"""Model calls among the answers that a team shares."""

import itertools
import lzma
import shutil

import pytest

from tests.support.repositories import git

PROMPT = " ".join(f"Rule number {n} of the handbook." for n in range(700))


def forget_runs(project):
    for folder in ("runs", "recordings"):
        shutil.rmtree(project.path / ".digline/default" / folder, ignore_errors=True)


def stored(folder):
    return b"".join(lzma.decompress(path.read_bytes()) for path in folder.rglob("*.xz")).decode()


@pytest.mark.parametrize("place", ["repository", "url"])
def test_a_long_prompt_is_shared_once_a_case_and_its_change_is_shown(project, app, model, place):
    folder = project.path / ("bucket" if place == "url" else ".digline/default/answers")
    app.suite(f"samples=5, answers={folder.as_uri() if place == 'url' else place!r}")
    app.change(system=PROMPT)
    project.promote()
    assert stored(folder).count("number 350 ") == 3
    forget_runs(project)
    app.change(system=PROMPT.replace("number 350 ", "the best "))
    model.answer = lambda asked: "Hi"
    result = project.pytest("-k", "refund")
    result.stdout.fnmatch_lines(["*- *Rule number 350 of the*", "*+ *Rule the best of the*"])


def test_a_pack_that_no_case_has_any_more_leaves_the_repository(project, app, model):
    folder = project.path / ".digline/default/answers"
    app.suite("answers='repository'")
    app.change(system=PROMPT)
    project.promote()
    app.change(system=PROMPT.replace("Rule", "Law"))
    project.promote("-k", "refund")
    assert stored(folder).count("Rule number 350 ") == 2
    project.promote()
    assert "Rule number" not in stored(folder)
    assert len(list(folder.rglob("*.xz"))) == 4


def test_a_lost_pack_changes_no_verdict_and_the_next_promotion_restores_it(project, app, model):
    app.suite("answers='repository'")
    project.promote()
    for pack in (project.path / ".digline/default/answers").rglob("[0-9a-f]*.xz"):
        pack.unlink()
    forget_runs(project)
    app.change(longest=5)
    result = project.pytest()
    result.stdout.fnmatch_lines(["*got worse"])
    result.stdout.no_fnmatch_line("*same replies*")
    app.change()
    project.promote()
    forget_runs(project)
    app.change(longest=5)
    project.pytest().stdout.fnmatch_lines(["*same replies*"])


@pytest.fixture
def clone(project, app, model, tmp_path, monkeypatch):
    """The working folder is a fresh clone of a project whose flaky answers were approved."""
    replies = itertools.cycle(["Northwind", "Northwind", "No idea"])
    model.answer = lambda asked: next(replies)
    app.suite("samples=5, replay=True, answers='repository'", '[Contains("Northwind")]')
    app.change(system=PROMPT)
    project.promote()
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Approve"]):
        git(project.path, *command)
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", project.path, "clone")
    monkeypatch.chdir(tmp_path / "clone")
    model.requests()
    return tmp_path / "clone"


def test_a_fresh_clone_asks_nothing_in_shards_or_under_xdist(project, model, clone, digline):
    for shard in ("1/2", "2/2"):
        assert project.pytest("--digline-ci", f"--digline-shard={shard}").ret == 0
    code, merged = digline("merge", "--ci")
    assert code == 0 and "replayed 15 of 15 model calls" in merged
    assert model.requests() == []
    shutil.rmtree(clone / ".digline/default/runs")
    model.stop()
    result = project.pytest("--digline-ci", "-n", "2", "--digline-promote")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["  replayed 15 of 15 model calls*", "*changes nothing*"])
    assert git(clone, "status", "--porcelain", ".digline").stdout == ""


def test_a_fresh_clone_pays_for_and_approves_the_changed_case_alone(project, model, clone):
    data = clone / "app.json"
    data.write_text(data.read_text().replace("{}", '{"refund": "Refunds take 30 days."}'))
    assert project.pytest("--digline-promote").ret == 0
    assert ["Question: refund" in asked.text for asked in model.requests()] == [True] * 5
    added = git(clone, "ls-files", "--others", "--exclude-standard", ".digline").stdout.split()
    assert len(added) == 2 and all("/promoted/" in name for name in added)  # a pack and the index
