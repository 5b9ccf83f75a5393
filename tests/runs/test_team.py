"""A team shares one baseline through real git, and every call is counted."""

import re
import shlex
import shutil

import pytest

from tests.support.repositories import Team

SORRY = "Sorry, no."
CI = (
    "--digline-ci",
    "--digline-base=origin/main",
    "--digline-markdown=s.md",
    "--digline-html=r.html",
)


@pytest.fixture
def team(project, monkeypatch, tmp_path):
    return lambda cases=6, **settings: Team(project, monkeypatch, tmp_path, cases, **settings)


def offered(result, lead):
    """The arguments of the command that follows `lead`."""
    return shlex.split(re.search(rf"{lead} (?:pytest|git) (.*)", result.text)[1])


def test_two_people_add_accept_merge_and_review(team, digline):
    team = team(200, samples=5)
    adder, changer = team.clone("adder"), team.clone("changer")
    before = adder.entries()

    adder.add_cases("c201", "c202", "c203")
    assert adder.promote("--digline-changed").calls == 15
    assert adder.entries().items() - before.items() == {
        (id, adder.entries()[id]) for id in ("c201", "c202", "c203")
    }
    adder.commit()
    adder.git("push", "-q")

    changer.git("switch", "-qc", "change")
    changer.answer(c010=SORRY, c011=SORRY, c012=SORRY)
    changer.commit()
    changer.git("push", "-q", "origin", "change")
    job = team.clone("job", "-b", "change")
    red = job.pytest(*CI)
    assert red.ret == 1 and "- Answer c010 is ready.\n  + Sorry, no." in red.text

    command = offered(red, r"intended\?")
    shutil.copytree(job.path / ".digline/default/runs", changer.path / ".digline/default/runs")
    accepted = changer.pytest(*command, "-k", "c010 or c011")
    assert (accepted.ret, accepted.calls) == (0, 0)
    assert {id for id, _ in changer.entries().items() - before.items()} == {"c010", "c011"}
    (changer.path / "app/c012").unlink()
    changer.commit()
    changer.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    changer.git("push", "-q", "origin", "change")
    assert len(changer.entries()) == 203
    assert changer.promote("--digline-changed").calls == 0
    assert not changer.git("status", "--short").stdout

    job = team.clone("second job", "-b", "change")
    green = job.pytest(*CI)
    assert green.ret == 0
    green.stdout.fnmatch_lines(
        [
            "support: 2 known failures, 201 unchanged · worse, approved",
            "*worse: c010 contains 5/5 → 0/5, c011*",
        ]
    )
    summary = (job.path / "s.md").read_text("utf-8")
    assert summary.startswith("## digline: worse, approved") and "`c010`" in summary
    assert "Sorry" not in summary and "c201" not in summary
    report = re.sub("<[^>]*>", "", (job.path / "r.html").read_text("utf-8"))
    assert "Answer c010 is ready." in report and SORRY in report
    code, reply = digline("compare", "--base", "origin/main", "--json")
    assert (code, reply["verdict"], reply["approves"]["counts"]) == (
        0,
        "worse, approved",
        {"worse": 2},
    )

    approved = digline("history", "--case", "c010", "--json")[1]["approved"]
    assert [row["case"]["verdicts"][0]["status"] for row in approved] == ["fail", "pass"]


def test_a_real_conflict_is_settled_by_promoting_the_cases_in_conflict(team):
    team = team()
    one, other = team.first, team.clone("other")
    for clone, text in ((one, SORRY), (other, "No.")):
        clone.answer(c002=text)
        clone.promote("-k", "c002")
        shutil.rmtree(clone.path / "app")
        clone.commit()
    one.git("push", "-q")
    assert other.git("pull", "--no-rebase", check=False).returncode
    refused = other.pytest()
    assert (refused.ret, refused.calls) == (4, 0) and "merge conflict in c002" in refused.text
    assert other.pytest("--digline-promote", "-k", "c001").calls == 0
    settled = other.pytest(*offered(refused, "approve anew:"))
    assert (settled.ret, settled.calls) == (0, 1)
    assert not other.git("grep", "<<<<<<<", check=False).stdout
    assert other.pytest("--digline-ci").ret == 0


def test_a_review_names_what_is_no_longer_guarded(team, digline):
    clone = team().first
    clone.edit("cases.csv", "c001,What of c001?,ready\n", "")
    clone.edit("test_support.py", "samples=1", "suspended={'c002': 'zq'}")
    clone.add_cases("c007")
    assert clone.promote("--digline-changed").calls == 1
    clone.edit("test_support.py", "Contains()", "Contains(tolerance=0.5)")
    clone.promote()
    result = clone.pytest(*CI)
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [
            "*guards less, approved",
            "*added: c007",
            "*removed: c001",
            "*suspended: c002",
            "*loosened: the tolerance*",
        ]
    )
    clone.pytest("--digline-shard=1/1")
    assert (
        digline("merge", "--base", "origin/main", "--json")[1]["verdict"] == "guards less, approved"
    )
    assert digline("report", "--base", "origin/main", "-o", "later.html")[0] == 0
    assert "c001" in (clone.path / "later.html").read_text("utf-8")


def test_a_review_says_that_a_suite_was_deleted_with_its_baseline(team, digline):
    clone = team().first
    clone.edit("test_support.py", "test_support", "test_other")
    clone.baseline.unlink()
    clone.promote()
    assert clone.pytest(*CI).ret == 0
    summary = (clone.path / "s.md").read_text("utf-8")
    assert "guards less, approved" in summary and "deletes the baseline of suite support" in summary
    compare, said = ("compare", "--base=origin/main"), "deletes the baseline of suite support"
    assert said in digline(*compare, "--suite=other")[1]
    assert said in str(digline(*compare, "--suite=other", "--json")[1]["notes"])


def test_a_shallow_clone_is_told_what_to_fetch_before_any_call(team):
    team = team()
    team.first.git("switch", "-qc", "change")
    team.first.answer(c001="Still ready.")
    team.first.commit()
    team.first.git("push", "-q", "origin", "change")
    job = team.clone("job", "--depth=1", "-b", "change")
    refused = job.pytest(*CI)
    assert (refused.ret, refused.calls) == (4, 0)
    assert (job.path / "s.md").read_text("utf-8").startswith("## digline: refused")
    job.git(*offered(refused, "fetch it:"))
    job.pytest(*CI).stdout.fnmatch_lines(["*this change approves nothing new"])
    assert (job.path / "s.md").read_text("utf-8").count("## digline: ") == 2


def test_a_changed_answer_is_a_short_diff_and_a_lost_one_changes_no_verdict(team):
    team = team()
    clone = team.clone("other")
    clone.answer(c003="It is ready.\nThank you.")
    clone.promote()
    diff = clone.git("diff", "-U0", "--", ".digline/default/answers").stdout
    changed = re.findall(r"^[+-](?![+-]).*", diff, re.M)
    assert changed == ["-Answer c003 is ready.", "+It is ready.", "+Thank you."]
    assert not clone.git("diff", "--", ".digline/default/baselines").stdout

    clone.pack_of("c001").unlink()
    clone.pack_of("c002").write_bytes(clone.pack_of("c004").read_bytes())
    shutil.rmtree(clone.path / ".digline/default/runs")
    assert clone.pytest("--digline-ci").ret == 0
    clone.answer(c001=SORRY, c002=SORRY)
    result = clone.pytest()
    result.assert_outcomes(failed=2, passed=5)
    result.stdout.fnmatch_lines(["*approved answers are missing*", "*approved answers are stale*"])
    assert "Answer c004" not in result.text


def test_a_fresh_clone_tells_when_a_failure_was_accepted(team, digline):
    team = team()
    for answers in ({"c001": SORRY}, {"c002": SORRY}, {"c001": "Now ready."}):
        team.first.answer(**answers)
        team.first.promote()
        team.first.commit()
    team.first.git("push", "-q")
    fixed, _, accepted, first = team.first.git("log", "--format=%h", "--abbrev=12").stdout.split()
    team.clone("fresh").enter()
    rows = re.findall(r"^(\w{12}) +[\d-]+ +(\w+)$", digline("history", "--case", "c001")[1], re.M)
    assert rows == [(fixed, "pass"), (accepted, "fail"), (first, "pass")]
    assert len(digline("history", "--json")[1]["approved"]) == 4
