"""A store of format 2 opens whole. Never write `format2/` again: add a folder for a new format."""

import re
import shutil
from pathlib import Path

import pytest

from digline.core.lifecycle.projection import load_projection
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.case_data.name_table import look_up
from digline.store.suite_store import Store

FROZEN = Path(__file__).with_name("format2")
DESK = "desk.py::test_desk"
WORSE = "20261227-060812-2a4e"


@pytest.fixture
def old(project):
    shutil.copytree(FROZEN, project.path, dirs_exist_ok=True)
    (project.path / "store").rename(project.path / ".digline")
    return project


@pytest.fixture
def clone(old):
    """What git keeps of the store."""
    shutil.rmtree(old.path / ".digline/default/runs")
    return old


def committed(project):
    files = (project.path / ".digline").glob("*/[ab]*/**/*.*")
    return {file: file.read_bytes() for file in files}


def test_a_clone_replays_every_call_before_and_after_a_promotion_migrates_it(clone, monkeypatch):
    monkeypatch.setenv("MODEL_IS_DOWN", "1")
    store = clone.path / ".digline/default"
    before = committed(clone)
    for migrated in (False, True):
        result = clone.pytest(DESK, "--digline-ci")
        result.assert_outcomes(passed=3, skipped=1)
        result.stdout.fnmatch_lines(["desk: 2 unchanged, 1 susp*", "  replayed 10 of 10 model*"])
        assert len(before) > 5 and committed(clone) == before
        clone.promote(DESK)
        assert (committed(clone) == before) == migrated
        before = committed(clone)
        shutil.rmtree(store / "runs")
        shutil.rmtree(store / "recordings", ignore_errors=True)
    answers = (store / "answers/desk").rglob("*.*")
    assert {file.suffix for file in answers if file.parent.name != "marks"} == {".txt", ".xz"}


def test_a_partial_promotion_leaves_the_other_cases_their_replies(clone, monkeypatch):
    monkeypatch.setenv("MODEL_IS_DOWN", "1")
    clone.promote(DESK, "-k", "refund")
    shutil.rmtree(clone.path / ".digline/default/runs")
    result = clone.pytest(DESK, "--digline-ci")
    result.stdout.fnmatch_lines(["desk: 2 unchanged, 1 susp*", "  replayed 10 of 10 model*"])
    assert "missing" not in result.stdout.str()


def merge_refund_of_format2(clone, *, with_texts):
    """Leave what git does, when a branch promoted `refund` in format 2 and main has migrated."""
    store, frozen = clone.path / ".digline/default", FROZEN / "store/default"
    entry = re.compile(r'^"refund"\n.*$', re.M)
    theirs = entry.search((frozen / "baselines/desk.jsonl").read_text())[0]
    theirs = re.sub(r'"run":"[^"]*"', '"run":"20261228-000000-0000"', theirs)
    baseline = store / "baselines/desk.jsonl"
    baseline.write_text(entry.sub(lambda _: theirs, baseline.read_text()))
    shutil.copy(frozen / "answers/desk/refund-7e1911cd.jsonl", store / "answers/desk")
    if with_texts:
        shutil.copytree(
            frozen / "answers/desk/texts", store / "answers/desk/texts", dirs_exist_ok=True
        )
    shutil.rmtree(store / "runs")
    shutil.rmtree(store / "recordings", ignore_errors=True)


def test_an_entry_that_is_merged_from_format_2_keeps_its_own_answers(clone, monkeypatch):
    with monkeypatch.context() as main:
        main.setenv("FAULT_REFUND", "1")
        clone.promote(DESK)
    merge_refund_of_format2(clone, with_texts=True)
    monkeypatch.setenv("MODEL_IS_DOWN", "1")
    clone.promote(DESK, "-k", "chat")
    clone.pytest(DESK, "--digline-ci").assert_outcomes(passed=3, skipped=1)
    monkeypatch.setenv("FAULT_REFUND", "1")  # and what main promoted still replays
    clone.pytest(DESK, "--digline-quick").stdout.fnmatch_lines(["  - turn 1 assistant: ok, ten*"])


def test_answers_merged_from_format_2_find_the_texts_that_migrating_removed(clone):
    clone.promote(DESK)
    merge_refund_of_format2(clone, with_texts=False)
    suite_store = clone.suite_store("desk")
    approved = ApprovedAnswers(suite_store, suite_store.baseline().run)
    assert len(list(approved.versions("refund"))) == 2 and not approved.troubles


def test_a_clone_shows_the_approved_answer_and_request(clone, monkeypatch):
    monkeypatch.setenv("FAULT_REFUND", "1")
    said = clone.pytest(DESK).stdout
    said.fnmatch_lines(["  contains *4/4 → 0/*", "  - turn 1 assistant: ok, ten*", "*+ *Be curt"])
    said.no_fnmatch_line("  retrieved*")  # the passages are the approved ones


def test_a_stored_run_keeps_its_note_its_turns_and_its_passages(old, digline):
    old.pytest(DESK, f"--digline-run={WORSE}").stdout.fnmatch_lines(
        ["*turn 1 user: Où est*", "  + turn 1 assistant: no", "  the request changed"]
    )
    shown = digline("show", f"--run={WORSE}", "--suite=desk", "--case=refund")[1]
    assert "[refunds] Refunds take ten days." in shown
    assert "be curt" in digline("list")[1]


def test_a_killed_run_resumes(old):
    assert old.pytest(DESK, "--digline-resume").ret == 0
    assert len(list(old.path.glob(".digline/default/runs/desk/*.jsonl"))) == 4


def test_the_marks_and_the_projection_open(old, digline):
    assert "tone of desk: 2 marks" in digline("agreement", "--suite=desk")[1]
    with open("projection.jsonl", "rb") as file:
        projected = load_projection(file, "projection.jsonl")
    names = {look_up(Store.near(old.path), token)[1].text for token in projected.cases}
    assert names == {"refund", "chat", "later"}


def test_a_keyed_baseline_pairs_under_its_key(old, monkeypatch):
    monkeypatch.setenv("DIGLINE_KEY", "frozen-with-this-store")
    old.pytest("desk.py::test_keyed", "--digline-ci").stdout.fnmatch_lines(["keyed: 1 unchanged*"])
