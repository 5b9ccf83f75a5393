"""What was stored before a function's values were part of its digest still pairs."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def old(project):
    shutil.copytree(Path(__file__).with_name("closures1"), project.path, dirs_exist_ok=True)
    (project.path / "store").rename(project.path / ".digline")
    return project


def test_the_old_baseline_gates_until_a_promotion_makes_it_strict(old, monkeypatch):
    result = old.pytest("limits.py", "--digline-ci")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["limits: 2 known failures*"])
    with monkeypatch.context() as patch:
        patch.setenv("ANSWER", "Hi")
        old.pytest("limits.py").stdout.fnmatch_lines(["limits: 2 worse*"])
    old.promote("limits.py")
    monkeypatch.setenv("LIMIT", "500")
    result = old.pytest("limits.py")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*nobody promoted: check short was edited*"])


def test_an_old_run_and_an_old_projection_compare_with_a_new_baseline(old):
    [key] = old.suite_store().run_keys()
    old.promote("limits.py")
    assert old.pytest("limits.py", f"--digline-run={key}").ret == 0
    assert old.digline("compare", "--run", key).ret == 0
    old.write("new.jsonl", old.digline("export").stdout.str())
    for pair in (["new.jsonl", "projection.jsonl"], ["projection.jsonl", "new.jsonl"]):
        assert old.digline("compare", pair[0], "--against", pair[1]).ret == 0


def test_an_old_run_is_promoted_under_today_s_digests(old, monkeypatch):
    old.promote("limits.py", "--digline-run=latest")
    assert old.pytest("limits.py").ret == 0
    monkeypatch.setenv("LIMIT", "500")
    assert old.pytest("limits.py").ret == 1
