"""Each command that a summary or a refusal offers does what it says when it is pasted."""

import re
import shlex

import pytest


@pytest.fixture(autouse=True)
def suites_are_kept_out_of_a_bare_pytest(project):
    project.write("tox.ini", '[pytest]\naddopts = -m "not digline"\n')


@pytest.fixture
def paste(project, digline, monkeypatch):
    """Runs the command that follows `words` in some output, and gives its exit code."""

    def run(output, words):
        text = output if isinstance(output, str) else output.stdout.str() + output.stderr.str()
        command = re.findall(rf"{words}[^`\n]*?[ `]((?:pytest|digline) [^`\n]*)", text)[-1]
        program, *arguments = shlex.split(command)
        monkeypatch.chdir(project.path)  # `digline -C` moves this process
        return project.pytest(*arguments).ret if program == "pytest" else digline(*arguments)[0]

    return run


def test_finishing_a_run_after_an_outage(project, paste):
    project.suite()
    project.answers(refund=None)
    result = project.pytest("-m", "digline", "-k", "refund or parcel")
    project.answers()
    project.calls()
    assert paste(result, "finish run") == 0
    assert project.calls() == ["refund"]


def test_finishing_a_refused_promotion_after_mending_a_check(project, paste):
    project.suite(marks="def short(output): return len(outptu) < 99", checks="[short]")
    refused = project.pytest("--digline-promote")
    project.suite(marks="def short(output): return len(output) < 99", checks="[short]")
    project.calls()
    assert paste(refused, "finish run") == 0
    assert project.calls() == []
    project.promote("--digline-run=latest")


def test_running_anew_after_mending_the_application(project, paste):
    project.suite(body="return aks(case)")
    result = project.pytest("-m", "digline")
    project.suite()
    assert paste(result, "if the application needs mending") == 0
    assert len(project.calls()) == 3


def test_going_on_after_the_cap(project, paste):
    project.suite(body="return Response(ask(case), cost_usd=1)")
    result = project.pytest("-m", "digline", "--digline-max-usd=2")
    assert paste(result, "finish run") == 0
    assert len(project.calls()) == 3


def test_confirming_a_drop_that_was_left_unconfirmed(project, paste, digline):
    project.suite(["refund"], body="return Response(ask(case), cost_usd=1)", settings="samples=5")
    project.promote()
    project.answers(refund="no")
    result = project.pytest("-m", "digline", "--digline-max-usd=5")
    assert digline("compare", "--json")[1]["counts"] == {"unconfirmed": 1}
    assert paste(result, "finish run") == 1
    assert digline("compare", "--json")[1]["counts"] == {"worse": 1}
    assert project.suite_store().run("latest").header.totals.calls == len(project.calls())


def test_a_run_that_is_out_of_date(project, paste):
    project.suite()
    project.pytest("-m", "digline")
    project.suite(checks="[Contains('Hello')]")
    project.calls()
    stale = project.pytest("--digline-run=latest")
    assert paste(stale, "keep its answers") == 0
    assert project.calls() == []
    assert paste(stale, "is out of date") == 0
    assert len(project.calls()) == 3


def test_a_run_that_a_newer_one_replaced_is_not_offered_for_finishing(project, paste, digline):
    project.suite()
    project.answers(refund=None)
    project.pytest("-m", "digline")
    project.answers()
    project.pytest("-m", "digline")
    said = digline("compare", "--run", project.suite_store().run_keys()[1])[1]
    assert "--digline-resume" not in said
    assert paste(said, "details") == 0


def test_approving_a_first_run_and_then_a_drop(project, paste):
    project.suite()
    assert paste(project.pytest("-m", "digline"), "approve it") == 0
    project.answers(refund="no")
    assert paste(project.pytest("-m", "digline"), "intended") == 0
    assert project.pytest("-m", "digline", "--digline-ci").ret == 0


def test_finishing_the_shard_that_leaves_a_gap(project, paste, digline):
    project.suite([f"c{n}" for n in range(8)], body="return Response(ask(case), cost_usd=1)")
    project.pytest("-m", "digline", "--digline-shard=1/2")
    project.pytest("-m", "digline", "--digline-shard=2/2", "--digline-max-usd=1")
    code, said = digline("merge")
    assert code == 64
    assert paste(said, "finish an interrupted one") == 0
    assert digline("merge")[0] == 0
    assert len(project.calls()) == 8


def test_details_of_suites_that_share_a_name(project, paste):
    project.suite(settings="tenant='a'")
    text = (project.path / "test_support.py").read_text()
    project.write("test_other.py", text.replace("tenant='a'", "tenant='b'"))
    project.promote()
    project.write("billing/test_billing.py", text.replace(".parent", ".parent.parent"))
    (project.path / "billing/.digline").mkdir()
    project.promote("billing")
    lines = re.findall("details: .*", project.pytest("-m", "digline").stdout.str())
    assert [paste(line, "details") for line in lines] == [0, 0, 0]
