"""A baseline that a team shares in git, as a fresh clone's viewer and report show it."""

import re

import pytest

from tests.support.repositories import Team


@pytest.fixture
def clone(project, monkeypatch, tmp_path_factory):
    """A fresh clone of a branch on which somebody accepted that c002 fails."""
    team = Team(project, monkeypatch, tmp_path_factory.mktemp("team"), cases=3)
    team.first.answer(c002="Answer c002 is late.")
    team.first.promote("-k", "c002")
    team.first.commit()
    team.first.git("push", "-q", "origin", "HEAD:late")
    return team.clone("fresh", "--branch", "late")


def test_a_fresh_clone_shows_the_approved_answers_and_when_they_were_approved(clone, serve):
    served = serve(clone.path)
    assert "Answer c002 is late." in served.get("/run/default/support/baseline/c002").text
    assert served.client.get("/answer/default/support/baseline/c002/0").text.endswith("late.")
    late, first = clone.git("log", "--format=%h", "--abbrev=10").stdout.split()
    approved = rf"{late} contains ✕ fail .* {first} contains ✓ pass"
    assert re.search(approved, served.get("/case/default/support/c002").text)

    clone.answer(c001="Answer c001 is lost.")
    clone.pytest()
    assert "<del>ready</del>" in served.get("/compare").html
    projected = serve(clone.path, "--projected")
    known = projected.get(projected.get("/compare", outcome="known").links("/run")[-1])
    history = projected.get(known.links("/case")[0])
    assert re.search(rf"{late} \S+ ✕ fail .* {first} \S+ ✓ pass", history.text)
    assert "c002" not in history.html and "contains" not in history.text

    clone.pack_of("c001").unlink()
    page = served.get("/compare")
    assert "1 case got worse" in page.text and "missing from where they are shared" in page.text


def test_the_report_has_both_answers_of_what_a_branch_approves(clone):
    clone.pytest("--digline-base=origin/main", "--digline-html=report.html")
    report = (clone.path / "report.html").read_text("utf-8")
    review = report.partition("What this change approves")[2].partition('class="columns"')[0]
    assert "c002" in review and "c001" not in review
    assert re.search("On origin/main.*<del>ready</del>.*Approved by.*<ins>late</ins>", review, re.S)
