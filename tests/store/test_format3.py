"""A store of format 3 opens whole. Never write `format3/` again: add a folder for a new format."""

import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("format3")


@pytest.fixture
def old(project, monkeypatch):
    monkeypatch.setenv("MODEL_IS_DOWN", "1")
    shutil.copytree(FROZEN, project.path, dirs_exist_ok=True)
    (project.path / "store").rename(project.path / ".digline")
    return project


def test_a_clone_replays_every_call_and_a_promotion_changes_nothing(old):
    store = old.path / ".digline/default"
    for folder in ("runs", "recordings"):
        shutil.rmtree(store / folder)
    before = {file: file.read_bytes() for file in store.rglob("*.*")}
    result = old.pytest("desk.py", "--digline-ci")
    result.stdout.fnmatch_lines(["desk: 2 unchanged, 1 susp*", "  replayed 25 of 25 model*"])
    old.promote("desk.py")
    assert {file: file.read_bytes() for file in store.glob("[ab]*/**/*.*")} == before


def test_a_red_runs_recordings_replay_and_give_the_stored_run_its_texts(old, monkeypatch):
    stored = old.suite_store().run_file("latest").samples("refund")
    assert all("Be curt" in sample.model_calls[0].request for sample in stored.values())
    monkeypatch.setenv("FAULT_REFUND", "1")
    result = old.pytest("desk.py")
    result.stdout.fnmatch_lines(["*refund] got worse", "*+ *Be curt", "  replayed 95 of 95 model*"])
