"""A team pays for a reply once: real git, a model on loopback, and every call counted."""

import itertools
import re
import shlex
import shutil

import httpcore  # noqa: F401  (pytester forgets what a run imports, and clients are wrapped once)
import httpx  # noqa: F401
import pytest

from tests.support.model_server import ModelServer
from tests.support.repositories import Team

RECORDINGS = ".digline/default/recordings"
#: Three cases, three samples, two calls a sample.
WHOLE = 18


@pytest.fixture
def model(monkeypatch):
    """It fails c001 when told to be curt, and c002 when told to be both brief and formal."""
    server, numbers = ModelServer(), itertools.count()

    def answer(asked):
        told = set(re.findall("curt|brief|formal|c00[0-9]", asked.text))
        fails = told >= {"curt", "c001"} or told >= {"brief", "formal", "c002"}
        return "Sorry." if fails else f"Reply {next(numbers)} is ready."

    server.answer = answer
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


@pytest.fixture
def team(project, monkeypatch, tmp_path, model):
    def make(samples=3, **settings):
        return Team(project, monkeypatch, tmp_path, 3, samples, model=model, **settings)

    return make


def tell(clone, word, rule=0):
    clone.edit("prompt.txt", f"Rule {rule} of the shop is to be kind", f"Be {word}")


def carry(source, target):
    shutil.copytree(source.path / RECORDINGS, target.path / RECORDINGS, dirs_exist_ok=True)


def offered(result, lead):
    return shlex.split(re.search(rf"{lead}.*pytest (.*)", result.text)[1])


@pytest.mark.parametrize("word", ["brief", "curt"], ids=["green", "red"])
def test_a_later_push_pays_nothing_and_has_the_same_verdict(team, word):
    team = team()
    first, second = team.clone("push"), team.clone("next push")
    for job in (first, second):
        tell(job, word)
    paid = first.pytest("--digline-ci")
    assert paid.ret == (word == "curt") and (
        paid.calls > WHOLE if paid.ret else paid.calls == WHOLE
    )
    assert ("to keep the replies that this run paid for in 3" in paid.text) == (word == "brief")
    carry(first, second)
    again = second.pytest("--digline-ci")
    assert (again.ret, again.calls) == (paid.ret, 0) and "to keep" not in again.text


def test_green_changes_touch_only_generated_files_and_merge_and_break_together(team, digline):
    team = team()
    one, other = team.first, team.clone("other")
    for clone, word, rule in ((one, "brief", 0), (other, "formal", 20)):
        tell(clone, word, rule)
        assert clone.pytest(*offered(clone.pytest(), "to keep")).calls == 0
        assert clone.changed() == []
        clone.commit()
        reviewed = clone.pytest("--digline-base=origin/main")
        assert "replaces the recorded replies of 3 cases" in reviewed.text
        assert "prompt.txt changed" not in reviewed.text
    one.git("push", "-q")
    other.git("pull", "-q", "--no-rebase", "--no-edit")
    other.git("push", "-q")

    merged = team.clone("merged")
    red = merged.pytest()
    assert red.ret == 1 and re.search(r"c002\] got worse.*- Reply \d+ is ready", red.text, re.S)
    merged.pytest(*offered(red, r"intended\?"))
    readable = [path for path in merged.changed() if path.endswith(".txt")]
    assert "c002" in readable[0] and "Sorry." in (merged.path / readable[0]).read_text()

    for word, rule in (("brief", 0), ("formal", 20)):  # what each branch promoted has survived
        undone = team.clone(f"not {word}")
        undone.edit("prompt.txt", f"Be {word}", f"Rule {rule} of the shop is to be kind")
        assert undone.pytest("--digline-ci").calls == 0


def test_a_promotion_that_keeps_a_dips_scores_shares_its_confirmations(team, model):
    team = team(samples=5)
    clone, answer, asked = team.first, model.answer, itertools.count()
    tell(clone, "brief")
    model.answer = lambda each: "Sorry." if next(asked) < 6 else answer(each)
    assert clone.promote().calls > 30 and clone.changed() == []
    clone.commit()
    clone.git("push", "-q")
    result = team.clone("fresh").pytest("--digline-ci")
    assert (result.ret, result.calls) == (0, 0)


def test_the_terminal_does_not_make_free_calls_look_paid(team):
    clone = team().first
    tell(clone, "brief")
    said = clone.pytest().text
    assert "plans 9 calls of its target; recorded model calls are free" in said
    assert "replayed 0 of 18" in said and "· $" in said
    said = clone.promote("--digline-run=latest").text
    assert "replayed" not in said and "· $" not in said


def test_a_red_run_that_was_stopped_says_what_finishing_it_is_for(team):
    clone = team().first
    tell(clone, "curt")
    stopped = clone.pytest("-x")
    lead = "it is red already; to see the rest before you fix it, or to approve it, finish run"
    assert "intended?" in clone.pytest(*offered(stopped, lead)).text


def test_settling_a_conflict_approves_no_fall(team):
    team = team(samples=1)
    one, other = team.first, team.clone("other")
    for clone, word, rule in ((one, "brief", 0), (other, "formal", 20)):
        tell(clone, word, rule)
        clone.edit("cases.csv", "What of c002?", f"What {word}?")
        clone.promote()
        clone.git("checkout", "cases.csv")
        clone.commit()
    one.git("push", "-q")
    assert other.git("pull", "--no-rebase", check=False).returncode
    other.edit("cases.csv", "What of c002?", "What formal?")
    conflicted = other.baseline.read_bytes()
    refused = other.pytest(*offered(other.pytest(), "approve anew:"))
    assert refused.ret and "c002 fell, and settling a merge approves no fall" in refused.text
    assert other.baseline.read_bytes() == conflicted
    accepted = other.pytest(*offered(refused, r"intended\?"))
    assert (accepted.ret, accepted.calls) == (0, 0) and b"<<<<" not in other.baseline.read_bytes()


def test_at_a_url_a_reply_is_free_for_all_and_the_first_draw_stands(team, tmp_path, model):
    team = team(answers=(tmp_path / "bucket").as_uri())
    clones = [team.clone(name) for name in ("job", "live", "next", "reader")]
    for clone in clones:
        tell(clone, "brief")
    job, live, following, reader = clones
    assert job.pytest("--digline-ci").calls == WHOLE
    answer, model.answer = model.answer, lambda asked: "Sorry."
    assert live.pytest("--digline-live").ret == live.pytest().ret == 1
    model.answer = answer
    result = following.pytest("--digline-ci")
    assert (result.ret, result.calls) == (0, 0)

    shutil.rmtree(shared := tmp_path / "bucket/default/support/recordings")
    shared.write_text("nobody can write under a file")
    result = reader.pytest("--digline-ci")
    assert result.ret == 0 and re.search("recordings c.* be (added|reached)", result.text)
    shared.unlink()
    assert reader.pytest().calls == 0 and len(list(shared.rglob("*.gz"))) == 3


def test_a_run_sends_nothing_to_a_url_until_a_promotion_in_format_3_says_so(team, tmp_path):
    clone = team(answers=(tmp_path / "bucket").as_uri()).first
    clone.edit(".digline/default/baselines/support.jsonl", '"format":3', '"format":2')
    tell(clone, "brief")
    assert clone.pytest().calls == WHOLE and not list(tmp_path.glob("bucket/**/*.gz"))
    assert "whoever can write there can make a run green" in clone.promote().text


def test_a_ci_job_names_its_own_run_and_that_brings_its_recordings(team, monkeypatch):
    team = team()
    job, person = team.clone("job"), team.first
    for clone in (job, person):
        tell(clone, "curt")
    job.pytest()  # an earlier push, whose recordings are in the cache
    with monkeypatch.context() as github:
        for name, value in {"RUN_ID": "77", "WORKFLOW": "digline", "JOB": "gate"}.items():
            github.setenv(f"GITHUB_{name}", value)
        red = job.pytest("--digline-ci")
    folder = person.path / re.search("gh run download 77 --name digline --dir (.*)", red.text)[1]
    runs = ".digline/default/runs"
    shutil.copytree(job.path / runs, folder / runs)
    refused = person.pytest(*offered(red, r"intended\?"))
    assert refused.ret and "it replayed recordings that are not here" in refused.text
    shutil.copytree(job.path / RECORDINGS, folder / RECORDINGS)
    accepted = person.pytest(*offered(red, r"intended\?"))
    assert (accepted.ret, accepted.calls) == (0, 0) and person.pytest().calls == 0
    assert "downloads" not in person.git("status", "--porcelain", "-uall").stdout


def test_workers_that_share_no_files_replay_and_record(team):
    clone = team().first
    shutil.rmtree(clone.path / RECORDINGS)
    clone.add_cases("c004")
    workers = ("--dist=load", "--tx", f"popen//chdir={clone.path}")
    assert clone.pytest(*workers).calls == WHOLE / 3
    assert clone.pytest().calls == 0


def test_what_a_distant_worker_replayed_from_the_url_is_promoted_here(team, tmp_path):
    clone = team(answers=(tmp_path / "bucket").as_uri()).first
    tell(clone, "brief")
    clone.pytest()
    shutil.rmtree(clone.path / RECORDINGS)
    shutil.copytree(clone.path, tmp_path / "far", ignore=shutil.ignore_patterns(".*"))
    assert clone.pytest("--dist=load", "--tx", f"popen//chdir={tmp_path / 'far'}").calls == 0
    promoted = clone.pytest("--digline-promote", "--digline-run=latest")
    assert (promoted.ret, promoted.calls, "other code" in promoted.text) == (0, 0, False)


def test_pruning_keeps_what_a_promotion_or_a_kept_run_needs(team, digline):
    clone = team(answers="local").first
    for word in ("brief", "formal", "brief"):
        clone.git("checkout", "prompt.txt")
        tell(clone, word)
        clone.pytest()
    assert "removed 3 files of recordings" in digline("prune", "--keep=1")[1]
    assert clone.pytest().calls == 0
    clone.git("checkout", "prompt.txt")
    assert clone.pytest().calls == 0
    tell(clone, "formal")
    assert clone.pytest().calls == WHOLE


def test_what_was_replayed_from_the_promoted_run_is_promoted_without_recordings(team):
    clone = team(answers="local").first
    shutil.rmtree(clone.path / RECORDINGS)
    clone.add_cases("c004")
    promoted = clone.pytest("--digline-promote")
    assert (promoted.ret, promoted.calls) == (0, WHOLE / 3)
    assert clone.pytest().calls == 0


def test_finishing_a_run_whose_recordings_are_gone_is_not_paid_for_to_be_refused(team):
    clone = team().first
    tell(clone, "brief")
    clone.pytest()
    clone.add_cases("c004", at=4)
    clone.pytest("--digline-max-usd=0.000001")
    shutil.rmtree(clone.path / RECORDINGS)
    refused = clone.pytest("--digline-resume", "--digline-promote")
    assert "replayed recordings that are not here" in refused.text
    assert refused.calls == 0


def test_what_is_missing_or_damaged_is_said_in_a_green_run_and_mended(team, digline):
    clone = team().clone("other")
    clone.pack_of("c001").unlink()
    clone.pack_of("c002").write_bytes(clone.pack_of("c002").read_bytes()[:-9])
    clone.pack_of("c003").write_text("version https://git-lfs.github.com/spec/v1\n")
    result = clone.pytest("--digline-ci", "--digline-markdown=s.md")
    assert (result.ret, result.calls) == (0, WHOLE)
    notes = str(digline("compare", "--json")[1])
    for said in (result.text, notes, (clone.path / "s.md").read_text("utf-8")):
        assert all(each in said for each in ("1 case are missing", "or damaged", "git lfs pull"))
    pack = next((clone.path / RECORDINGS).rglob("*.gz"))
    pack.write_bytes(pack.read_bytes()[:-9])
    result = clone.pytest()
    assert result.calls == WHOLE / 3 and "recordings of 1 case were damaged" in result.text
    clone.promote()
    shutil.rmtree(clone.path / RECORDINGS)
    result = clone.pytest()
    assert result.calls == 0 and "approved answers" not in result.text


def test_an_empty_reply_is_asked_for_once_more_and_then_stands(team, model):
    clone = team(samples=1).first
    tell(clone, "brief")
    model.answer = lambda asked: ""
    assert [clone.pytest().calls for _ in range(3)] == [6, 6, 0]


def test_a_live_promotion_that_asked_nobody_erases_no_recording(team):
    clone = team().first
    clone.edit("test_support.py", "return ask(", "return 'ready' or ask(")
    clone.promote("--digline-live")
    clone.git("checkout", "test_support.py")
    for folder in ("runs", "recordings"):
        shutil.rmtree(clone.path / ".digline/default" / folder)
    assert clone.pytest().calls == 0


def test_the_answered_calls_of_a_killed_sample_are_not_paid_for_again(team, model, monkeypatch):
    clone = team(samples=1).first
    tell(clone, "brief")
    answer, asked = model.answer, itertools.count(1)
    model.answer = lambda request: (next(asked) == 2 and running.kill()) or answer(request)
    monkeypatch.setattr(clone._team.project, "path", clone.path)
    running = clone._team.project.start()
    running.communicate(timeout=60)
    model.requests()
    assert clone.pytest().calls == 5
