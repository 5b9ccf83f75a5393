"""Changing a suite's `answers` loses none of them, and pays for no reply again."""

import httpcore  # noqa: F401  (pytester forgets what a run imports, and clients are wrapped once)
import httpx  # noqa: F401
import pytest

from tests.support.model_server import ModelServer
from tests.support.repositories import Team


@pytest.fixture
def model(monkeypatch):
    server = ModelServer()
    server.answer = lambda asked: "Sorry." if "curt" in asked.text else "It is ready."
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


@pytest.fixture
def moving(project, monkeypatch, tmp_path, model):
    """A fresh clone of a deep baseline, in which `answers` has just been edited."""

    def make(source, target):
        source, target = (
            (tmp_path / place).as_uri() if "url" in place else place for place in (source, target)
        )
        team = Team(project, monkeypatch, tmp_path, 2, samples=2, answers=source, model=model)
        team.first.promote("--digline-samples=3")
        team.first.commit()
        team.first.git("push", "-q", "origin", "HEAD:main")
        clone = team.clone("moving")
        clone.edit("test_support.py", repr(source), repr(target))
        return team, clone

    return make


@pytest.mark.parametrize("flags", [[], ["-k", "c001"]], ids=["whole", "partial"])
@pytest.mark.parametrize(
    ("source", "target"), [("repository", "url"), ("url", "repository"), ("url", "other-url")]
)
def test_a_fresh_clone_moves_every_answer_and_reply(moving, source, target, flags):
    team, clone = moving(source, target)
    assert clone.promote(*flags).calls == 0
    clone.commit()
    clone.git("push", "-q", "origin", "HEAD:main")
    result = team.clone("next").pytest("--digline-ci", "--digline-samples=3")
    assert (result.ret, result.calls) == (0, 0) and "missing" not in result.text
    texts = list(clone.path.glob(".digline/default/answers/support/*.txt"))
    assert len(texts) == (2 if target == "repository" else 0)


@pytest.mark.parametrize("flags", [[], ["-k", "c001"]], ids=["whole", "partial"])
def test_answers_that_stop_being_shared_leave_their_replies_on_that_machine(moving, flags):
    _, clone = moving("repository", "local")
    assert "commit all of .digline" in clone.promote(*flags).text
    assert not list(clone.path.glob(".digline/default/answers/**/*.*"))
    assert clone.pytest("--digline-samples=3").calls == 0


def test_an_earlier_run_keeps_the_replies_that_a_move_replaces(moving):
    _, clone = moving("repository", "url")
    clone.pytest()
    [earlier] = clone.path.glob(".digline/default/runs/support/*.jsonl")
    clone.edit("prompt.txt", "Rule 0", "Law 0")
    clone.promote()
    clone.edit("prompt.txt", "Law 0", "Rule 0")
    assert clone.promote(f"--digline-run={earlier.stem}").calls == 0


@pytest.mark.parametrize("flags", [None, ["-k", "c001"]], ids=["as merged", "promoted"])
def test_what_a_branch_promoted_in_the_repository_survives_a_move_to_a_url(moving, flags):
    team, main = moving("repository", "url")
    team.first.edit("prompt.txt", "Rule 0", "Law 0")
    for clone in (team.first, main):
        clone.promote()
        clone.commit()
    main.git("pull", "-q", "--no-rebase", "--no-edit", str(team.first.path), "HEAD")
    if flags:
        assert main.promote(*flags).calls == 0
        main.commit()
    main.git("push", "-q", "origin", "HEAD:main")
    result = team.clone("next").pytest("--digline-ci")
    assert (result.ret, result.calls) == (0, 0) and "missing" not in result.text
