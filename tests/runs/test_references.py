"""A suite with no expected values, whose answers are judged against the approved one."""

import json
import shutil
import subprocess

import pytest

SUITE = """
import json, os, pathlib, re
import digline, httpx2
from digline.checks import NoWorse

HERE = pathlib.Path(__file__).parent

def model(request):
    body = json.loads(request.content)
    with open(HERE / "calls.log", "a") as log:
        log.write(body["model"] + "\\n")
    text = body["messages"][0]["content"]
    if body["model"] == "app":
        text += f" [draw {{os.urandom(4).hex()}}]"
    else:
        first, second = (part.count("fact") for part in re.split("<second-", text))
        better = "first" if first >= second or "blind" in body["model"] else "second"
        text = json.dumps({{"better": better, "reason": "facts are missing"}})
    usage = {{"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.01}}
    choice = {{"message": {{"role": "assistant", "content": text}}, "finish_reason": "stop"}}
    return httpx2.Response(200, json={{"choices": [choice], "usage": usage}})

def ask(name, text):
    body = {{"model": name, "messages": [{{"role": "user", "content": text}}]}}
    client = httpx2.Client(transport=httpx2.MockTransport(model))
    reply = client.post("http://127.0.0.1/v1/chat/completions", json=body).json()
    return reply["choices"][0]["message"]["content"]

def judge(prompt):
    return ask({judge!r}, prompt[prompt.index("<first-"):])

@digline.suite({cases}, [NoWorse(judge)], samples=5, {settings})
def test_support(case):
    facts = json.loads((HERE / "answers.json").read_text()).get(case.id, 4)
    return ask("app", " ".join(f"Here is fact number {{n}} of {{case.id}}." for n in range(facts)))
"""
SHARED = "replay=True, answers='repository'"


def write(project, ids="ab", settings=SHARED, judge="judge", more=""):
    cases = f"[digline.Case(id{more}) for id in {ids!r}]"
    project.write("test_support.py", SUITE.format(cases=cases, settings=settings, judge=judge))
    if not (project.path / "answers.json").exists():
        project.answers()


def references(project):
    entries = project.suite_store().baseline().run.cases
    return {id: entry.verdicts[0].reference for id, entry in entries.items()}


def become_a_fresh_clone(project):
    for folder in ("runs", "recordings", "local"):
        shutil.rmtree(project.path / ".digline/default" / folder, ignore_errors=True)


def git(project, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
    subprocess.run(command, cwd=project.path, check=True, capture_output=True)


def test_lost_facts_are_red_until_accepting_them_renews_that_reference(project, digline):
    write(project)
    project.promote().stdout.fnmatch_lines(["*plans 12 calls * and 20 judge calls*", "*: 2 new*"])
    first = references(project)
    [readable] = (project.path / ".digline").rglob("a-*.txt")
    assert "[reference]\nHere is fact number 0 of a." in readable.read_text()
    for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "approve"]):
        git(project, *arguments)
    become_a_fresh_clone(project)
    assert (project.pytest("--digline-ci").ret, project.calls()) == (0, [])

    project.answers(a=1)
    red = project.pytest()
    red.assert_outcomes(failed=1, passed=2)
    red.stdout.fnmatch_lines(
        [
            "*no_worse  5/5 → 0/*facts are missing",
            "  - *fact number 3 of a*",
            "  accepting draws 1 new reference answer, and makes up to 10 judge calls, for *",
        ]
    )
    project.calls()
    accepted = project.pytest(*project.next_command(red), "--digline-base=main")
    assert accepted.ret == 0
    accepted.stdout.fnmatch_lines(
        ["*plans 1 call * and 10 judge calls*", "*accepted as worse: a *"]
    )
    accepted.stdout.fnmatch_lines(["*the reference answer was replaced in a*"])
    assert project.calls() == ["app"] + ["judge"] * 5
    said = accepted.stdout.str()
    assert "the new references cost $0.0600" in said and said.count("$") == 1
    second = references(project)
    assert (second["a"] != first["a"], second["b"]) == (True, first["b"])
    assert digline("compare", "--json")[0] == 0
    assert "facts are missing" in digline("show", "--case", "a")[1]
    assert digline("export")[0] == 0

    become_a_fresh_clone(project)
    assert (project.pytest("--digline-ci").ret, project.calls()) == (0, [])
    project.answers(a=0)
    assert project.pytest().ret == 1


def test_a_green_promotion_keeps_the_reference_and_a_fresh_one_renews_what_fell(project):
    write(project, settings="concurrency=4")
    project.promote()
    first = references(project)
    project.answers(a=5)
    project.promote("--digline-samples=6")
    assert references(project) == first
    assert project.digline("prune", "--keep", "1").ret == 0
    project.answers(b=2)
    project.promote().stdout.fnmatch_lines(["*accepted takes one more answer*", "*drawn for b"])
    assert references(project)["a"] == first["a"]
    assert project.pytest("--digline-quick").ret == 0

    write(project, settings="answers='repository'")
    project.promote()
    become_a_fresh_clone(project)
    project.answers(a=3, b=2)
    project.pytest().assert_outcomes(failed=1, passed=2)


def test_a_run_that_was_judged_against_another_reference_is_not_promoted(project):
    write(project)
    project.promote()
    for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "approve"]):
        git(project, *arguments)
    first = references(project)
    project.answers(a=1)
    project.promote()
    assert project.pytest().ret == 0
    git(project, "checkout", ".digline")
    project.calls()
    refused = project.pytest("--digline-promote", "--digline-run=latest")
    assert "a met another reference" in refused.stdout.str() + refused.stderr.str()
    assert (references(project), project.calls()) == (first, [])
    compared = project.digline("compare").stdout.str()
    assert "a met another reference" in compared
    assert "a merge left" not in compared and "--digline-promote" not in compared


def test_a_downloaded_run_is_accepted_a_case_at_a_time(project, tmp_path):
    write(project)
    project.promote()
    project.answers(a=1, b=1)
    project.pytest()
    file = shutil.move(project.suite_store().run_file("latest").path, tmp_path)
    for id in "ab":
        project.promote(f"--digline-run={file}", "-k", f"support[{id}]")
    assert project.pytest().ret == 0


def test_a_clone_without_the_reference_is_refused_before_any_call(project):
    write(project, settings="")
    project.promote()
    become_a_fresh_clone(project)
    for flags in ((), ("--digline-promote",)):
        refused = project.pytest(*flags)
        refused.stderr.fnmatch_lines(['*reference answer of a, b cannot*answers="repository"*'])
        assert (refused.ret, project.calls()) == (pytest.ExitCode.USAGE_ERROR, [])


def test_a_new_case_is_not_called_a_pass_and_its_run_is_promoted_for_free(project):
    write(project, "a", more=", turns=['Hello', 'And?']")
    project.promote()
    write(project, "ab", more=", turns=['Hello', 'And?']")
    result = project.pytest()
    result.assert_outcomes(passed=2, skipped=1)
    result.stdout.fnmatch_lines(["support: 1 with no reference yet, 1 unchanged*"])
    assert project.pytest("--digline-ci").ret == 1
    project.calls()
    assert (project.pytest(*project.next_command(result)).ret, project.calls()) == (0, [])
    project.answers(b=2)
    project.pytest().assert_outcomes(passed=2, failed=1)


@pytest.mark.parametrize("ids", ["a", "abcdefgh"])
def test_a_judge_that_cannot_tell_a_reference_from_its_quarter_guards_nothing(project, ids):
    write(project, ids, judge="blind")
    result = project.pytest("--digline-promote")
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*told a reference from its own first quarter in only 0 of*"])
    assert project.suite_store().baseline().run is None
    assert project.calls().count("app") <= 13
    for command in ("--digline-resume", "--digline-run"):  # neither could help
        assert command not in result.stdout.str()


def test_a_run_whose_judge_failed_its_trial_is_not_offered_for_approval(project):
    write(project, "a", judge="blind")
    result = project.pytest()
    result.stdout.fnmatch_lines(["  this run cannot be promoted: *use a stronger judge"])
    assert "--digline-promote" not in result.stdout.str()


def test_a_toml_suite_names_the_check(project):
    project.write("app.py", "def answer(case):\n    return {'sum': 1}\n")
    project.write("cases.jsonl", json.dumps({"id": "a", "vars": {"q": 1}}))
    project.write(
        "s.digline.toml",
        """
        [suite]
        cases = "cases.jsonl"
        samples = 5
        [target]
        type = "python"
        function = "app:answer"
        [[assertions]]
        type = "no_worse"
        criteria = "The sum is right."
        judge = { provider = "openai/judge", base_url = "http://127.0.0.1:9/v1" }
        """,
    )
    project.promote().stdout.fnmatch_lines(["*the judge of no_worse is untried*"])
    project.pytest().assert_outcomes(passed=2)
