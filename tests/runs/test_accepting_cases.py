"""Promoting some cases into a baseline."""

import re
import shlex
import shutil

import pytest

IDS = ("parcel", "refund", "password")
KEY = "a long random key for the test"


@pytest.fixture
def promoted(project):
    project.suite()
    project.promote()
    return project


@pytest.mark.parametrize(
    "flags", [("-k", "refund"), ("test_support.py::test_support[refund]", "-n", "2")]
)
def test_a_selection_is_approved_and_the_other_cases_still_gate(promoted, flags):
    promoted.answers(refund="no", parcel="no")
    assert promoted.pytest("--digline-promote", *flags).ret == 0
    assert promoted.calls() == ["refund"]
    promoted.pytest().assert_outcomes(failed=1, xfailed=1, passed=2)


@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        ({"name": "other"}, ("-k", "refund"), "a first baseline needs a run of the whole suite"),
        ({"checks": "[Contains('Hello')]"}, ("-k", "refund"), "a change to the suite's checks"),
        ({"settings": "samples=3"}, ("--digline-changed",), "a change to the suite's checks"),
        ({"settings": "pinned='answers.json'"}, ("-k", "refund"), "a change to a pinned file"),
        ({"settings": "samples=3"}, ("--digline-quick",), "it is a quick run"),
        ({}, ("--digline-shard=1/2",), "it is a shard"),
    ],
)
def test_what_needs_a_whole_run_is_refused_before_any_call(promoted, change, flags, said):
    promoted.suite(**change)
    result = promoted.pytest("--digline-promote", *flags)
    result.stderr.fnmatch_lines([f"*{said}*"])
    assert (result.ret, promoted.calls()) == (4, [])


def test_only_changed_approves_removals_and_suspensions(promoted):
    promoted.suite(
        ids=("refund", "password", "gift", "card"), settings="suspended={'password': 'zq'}"
    )
    promoted.promote("-k", "gift").stdout.fnmatch_lines(
        ["*not accepted yet: case parcel was removed; *"]
    )
    assert promoted.pytest("--digline-changed").ret == 1
    assert promoted.calls() == ["card"]
    promoted.pytest("--digline-promote", "--digline-run=latest").stdout.fnmatch_lines(
        ["*accepted: case parcel was removed*"]
    )
    assert promoted.calls() == []
    promoted.pytest("--digline-ci").assert_outcomes(passed=4, skipped=1)
    promoted.calls()
    assert (promoted.pytest("--digline-changed").ret, promoted.calls()) == (0, [])


@pytest.mark.parametrize("id", ["refund", "café [a::b] it's"])
def test_a_fixed_failure_is_unguarded_until_the_offered_command_is_run(project, id):
    project.suite(ids=("parcel", id), body="return ask(case)")
    project.answers(**{id: "no"})
    project.promote()
    project.answers(parcel="no")
    result = project.pytest()
    result.stdout.fnmatch_lines(["*a known failure now passes, and is unguarded until accepted*"])
    project.calls()
    command = shlex.split(re.search("accept what was fixed: pytest (.*)", result.stdout.str())[1])
    assert (project.pytest(*command).ret, project.calls()) == (0, [])
    project.answers(**{id: "no", "parcel": "no"})
    project.pytest().assert_outcomes(failed=2, passed=1)


def test_aggregates_follow_a_baseline_of_mixed_origin(project):
    cases = f"[Case(id, label='positive') for id in {IDS!r}]"
    project.suite(cases=cases, settings="aggregates=[Recall('contains', threshold=0.5)]")
    project.promote()
    project.answers(refund="no")
    project.promote("-k", "refund")
    result = project.pytest("-v")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["  recall 0.667"])
    project.answers(refund="no", parcel="no")
    project.pytest().stdout.fnmatch_lines(["*aggregate recall got worse: 0.666667 → 0.333333"])


def test_jitter_that_an_aggregate_fails_on_can_be_promoted(project):
    checks = (
        "[digline.check(quality, threshold=0.5, tolerance=0.1), Mean('quality', threshold=0.5)]"
    )
    project.suite(checks=checks)
    project.promote()
    project.answers(refund="quality=0.85")
    assert project.pytest().ret == 1
    project.promote("--digline-run=latest")
    assert project.pytest().ret == 0


def test_the_file_of_a_run_from_elsewhere_is_promoted_with_no_call(promoted, tmp_path):
    promoted.answers(refund="no")
    promoted.pytest()
    promoted.calls()
    download = shutil.move(promoted.suite_store().run_file("latest").path, tmp_path / "run.jsonl")
    assert promoted.pytest("--digline-promote", f"--digline-run={download}").ret == 0
    assert promoted.calls() == []
    promoted.pytest().assert_outcomes(passed=3, xfailed=1)
    promoted.pytest("--digline-run=gone.jsonl").stderr.fnmatch_lines(["*cannot read*gone.jsonl*"])


def test_pruning_keeps_every_run_that_an_entry_came_from(promoted, digline):
    promoted.answers(refund="no")
    promoted.promote("-k", "refund")
    promoted.pytest()
    assert "removed 1 run, kept 2" in digline("prune", "--keep", "0")[1]


def test_a_bare_pytest_can_leave_suites_out_and_a_digline_flag_brings_them_back(promoted):
    promoted.write("tox.ini", '[pytest]\naddopts = -m "not digline" --strict-markers')
    promoted.write("test_unit.py", "def test_unit(): pass")
    promoted.pytest().assert_outcomes(passed=1, deselected=3)
    promoted.pytest("-m", "not digline", "--digline-ci").assert_outcomes(passed=1, deselected=3)
    assert promoted.calls() == []
    promoted.pytest("-m", "digline").assert_outcomes(passed=4, deselected=1)
    promoted.pytest("--digline-ci").assert_outcomes(passed=5)
    assert '"no worse"' in promoted.digline("run", "--json").stdout.str()


def digests(project):
    return set(
        re.findall(
            r'"([0-9a-f]{10}|[0-9a-f]{16})"', project.suite_store().baseline_path.read_text()
        )
    )


def test_a_key_changes_every_digest_and_default_id_and_is_then_required(project, monkeypatch):
    cases = "[Case(vars={'born': '1970-01-01'}, checks=[Contains('Hello')])]"
    settings = "artifacts='answers.json', answers='repository', "
    settings += "aggregates=[Mean('quality', threshold=0.5)]"
    project.suite(cases=cases, settings=settings)
    project.promote()
    plain = digests(project)
    monkeypatch.setenv("DIGLINE_KEY", KEY)
    project.pytest().stderr.fnmatch_lines(["*promote the whole suite to key the baseline"])
    project.promote()
    assert len(plain) >= 7 and not plain & digests(project)
    assert project.pytest("--digline-ci").ret == 0
    project.calls()
    for key, said in ((KEY + "!", "with another"), ("", "with none"), ("short", "can be guessed")):
        monkeypatch.setenv("DIGLINE_KEY", key)
        result = project.pytest("--digline-promote")
        assert result.ret and said in result.stdout.str() + result.stderr.str()
    assert project.calls() == []
