"""After a check or an expected value is mended, resuming uses the stored answers."""

import pytest

from tests.support.repositories import git

SUITE = """
import digline
from digline.checks import Contains, Equals, LlmRubric
from grading import polite

def log(what):
    with open("calls.log", "a") as file:
        file.write(what + "\\n")

def greeting():
    return "Hello "

def words(text):
    return text.split()[5]

def long_enough(output):
    return len(words(output)) > 0

def judge(prompt):
    log("judge")
    return 1.0

CHECKS = [Equals(), long_enough, polite, LlmRubric("Kind?", judge, threshold=0.5)]

@digline.suite("cases.csv", CHECKS)
def test_chat(case):
    log(case.id)
    return greeting() + case.vars["name"]
"""
MEND = "test_chat.py", "split()[5]", "split()[1]"


def edit(project, file, old, new):
    text = (project.path / file).read_text()
    assert old in text
    project.write(file, text.replace(old, new))


@pytest.fixture
def broken(project):
    """A committed project, with a run in which one check raised for every case."""
    project.write("test_chat.py", SUITE)
    project.write("grading.py", "def polite(output):\n    return 'Hello' in output\n")
    project.write("cases.csv", "id,name,expected\na,Ann,Hello Ann\nb,Bo,Hello Bo\n")
    git(project.path, "init")
    git(project.path, "add", ".")
    git(project.path, "commit", "-m", "Begin")
    project.pytest().assert_outcomes(errors=2, passed=1)
    assert project.calls() == ["a", "judge", "b", "judge"]
    return project


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_a_mended_check_costs_no_call_and_the_run_can_be_promoted(broken, flags):
    edit(broken, *MEND)
    result = broken.pytest("--digline-resume", *flags)
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*checks or cases changed: the answers of run * are used"])
    assert broken.calls() == []
    promoted = broken.promote("--digline-run=latest")
    promoted.stdout.no_fnmatch_line("*other code*")
    assert broken.suite_store().run("latest").header.totals.calls == 2
    broken.pytest("--digline-ci").assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("change", "calls", "failed"),
    [
        (("cases.csv", "Hello Bo", "Hello Bob"), ["judge"], 1),
        (("cases.csv", "Bo", "Cy"), ["b", "judge"], 0),
        (("test_chat.py", "return 1.0", "return 0.0"), ["judge", "judge"], 2),
        (("test_chat.py", "Equals(), ", "Equals(), Contains('Ann'), "), [], 1),
        (("grading.py", "'Hello' in", "'Bye' in"), [], 2),
        (("test_chat.py", "def log(", "# A comment\ndef log("), [], 0),
        (("test_chat.py", "CHECKS)", "CHECKS, suspended={'b': 'later'}, timeout=9)"), [], 0),
    ],
    ids=["expected", "vars", "judge", "new check", "module", "comment", "suspension"],
)
def test_only_what_an_edit_touches_is_called_again(broken, change, calls, failed):
    edit(broken, *MEND)
    edit(broken, *change)
    outcomes = broken.pytest("--digline-resume").parseoutcomes()
    assert (outcomes.get("failed", 0), outcomes.get("errors", 0)) == (failed, 0)
    assert broken.calls() == calls


@pytest.mark.parametrize(
    "change",
    [
        ('"Hello "', '"Hi "'),
        ('case.vars["name"]', "case.id"),
        ("log(what):\n", 'log(what):\n    what += "!"\n'),
        ("CHECKS = ", "import os\nos.environ.get('MODEL')\nCHECKS = "),
    ],
    ids=["a helper", "the target", "what a judge shares with it", "a statement"],
)
def test_an_edit_that_could_change_the_answers_is_refused(broken, change):
    edit(broken, *MEND)
    edit(broken, "test_chat.py", *change)
    broken.pytest("--digline-resume").stderr.fnmatch_lines(["*the code (test_chat.py) changed*"])
    assert broken.calls() == []


def test_a_check_that_the_application_uses_too_cannot_be_mended(broken):
    broken.write("app.py", "import grading\ndef safe(text): return grading.polite(text) and text")
    edit(broken, "test_chat.py", 'return "Hello "', 'import app; return app.safe("Hello ")')
    broken.pytest()
    edit(broken, "grading.py", "'Hello' in", "'H' in")
    broken.pytest("--digline-resume").stderr.fnmatch_lines(["*the code (grading.py) changed*"])


def test_a_finished_run_is_taken_up_again_for_a_wrong_expected_value(project):
    project.write("app.py", "def answer(case): open('calls.log', 'a').write('a '); return 'yes'")
    project.write("cases.csv", "id,expected\na,no\n")
    suite = 'suite.cases = "cases.csv"\nassertions = [{type = "equals"}]\n'
    project.write(
        "chat.digline.toml", suite + 'target = {type = "python", function = "app:answer"}'
    )
    project.pytest().assert_outcomes(failed=1, passed=1)
    edit(project, "cases.csv", "a,no", "a,yes")
    edit(project, "chat.digline.toml", '"equals"}', '"equals"}, {type = "contains"}')
    project.pytest("--digline-resume").assert_outcomes(passed=2)
    assert project.calls() == ["a"]
    edit(project, "chat.digline.toml", 'function = "app:answer"', 'function = "os.path:basename"')
    project.pytest("--digline-resume").stderr.fnmatch_lines(["*code (chat.digline.toml) changed*"])
