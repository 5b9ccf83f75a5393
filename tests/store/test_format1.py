"""A store of format 1 opens whole. Never write `format1/` again: add a folder for a new format."""

import shutil
from pathlib import Path

import pytest

from digline.core.lifecycle.projection import load_projection
from digline.store.case_data.name_table import look_up
from digline.store.case_data.viewing_log import viewings

FROZEN = Path(__file__).with_name("format1")


@pytest.fixture
def old(project):
    shutil.copytree(FROZEN, project.path, dirs_exist_ok=True)
    (project.path / "store").rename(project.path / ".digline")
    return project


def keys(project):
    """Of the approved run, a worse one, an errored one, two shards and a killed one."""
    return project.suite_store().run_keys()[::-1]


def test_the_same_suite_pairs_with_its_baseline_and_changes_nothing(old):
    before = old.suite_store().baseline_path.read_bytes()
    result = old.pytest("triage.py", "--digline-ci")
    result.assert_outcomes(passed=5, xfailed=1, skipped=1)
    result.stdout.fnmatch_lines(["acme/triage: 1 known failure, 4 unchanged, 1 suspended*"])
    assert old.suite_store().baseline_path.read_bytes() == before


@pytest.mark.parametrize("selection", [(), ("-k", "refund")])
def test_the_next_promotion_migrates_the_baseline_with_nothing_lost(old, digline, selection):
    before = digline("show", "--baseline", "--json")[1]
    old.promote("triage.py", *selection)
    assert old.suite_store().baseline_path.read_text().startswith('{"type":"baseline","format":3,')
    assert digline("show", "--baseline", "--json")[1] == before
    old.pytest("triage.py", "--digline-ci").assert_outcomes(passed=5, xfailed=1, skipped=1)


def test_stored_runs_are_gated_as_they_were_with_their_answers(old):
    _, worse, errored, *_ = keys(old)
    old.pytest("triage.py", f"--digline-run={worse}").stdout.fnmatch_lines(
        ["  contains  3/3 → 0/40*", "  input     Où est*", "  - ok, thanks", "  + no"]
    )
    old.pytest("triage.py", f"--digline-run={errored}").stdout.fnmatch_lines(
        ["*ConnectionError: the application is down"]
    )
    response = old.suite_store().run_file(worse).samples("spam")[0].response
    assert (response.tool_calls[0].result, response.usage.input_tokens) == ("found", 12)


def test_a_killed_run_resumes_and_shards_merge(old):
    assert old.pytest("triage.py", "--digline-resume").ret == 0
    assert len(keys(old)) == 6
    assert old.digline("merge", ".digline").ret == 0


def test_the_projection_the_name_table_and_the_disclosure_log_open(old):
    store = old.suite_store().store
    with open("projection.jsonl", "rb") as file:
        projected = load_projection(file, "projection.jsonl")
    names = {look_up(store, token)[1].text for token in projected.cases}
    assert names == old.suite_store().baseline().run.cases.keys()
    [entry] = viewings(store)
    assert (entry.reader, entry.token in projected.cases) == ("supplier", True)
