"""While a suite runs, no failure hands case data to an agent, and each shows it to a person."""

import json

import pytest

from tests.support.loopback import Reply, server  # noqa: F401

MARKER = "zq_secret"

#: The type that the agent is told, for each way to fail.
KINDS = {
    "any": "ValueError",
    "refusal": "RefusedError",
    "usage": "UsageError",
    "exit": "SystemExit",
    "code": "SystemExit",
    "asserts": "AssertionError",
    "skip": "Skipped",
    "xfail": "XFailed",
    "fail": "Failed",
    "note": "KeyError",
    "cause": "RuntimeError",
    "group": "ExceptionGroup",
    "missing": "ModuleNotFoundError",
    "leave": "Exit",
}

FAULTS = """
import logging, os, sys, warnings
import digline, pytest

def noisy(secret):
    print(secret)
    print(secret, file=sys.stderr)
    os.write(1, secret.encode()), os.write(2, secret.encode())
    logging.getLogger("app").error(secret)
    warnings.warn(secret)

def provoke(how, secret):
    noisy(secret + "-noise")
    if how == "any": raise ValueError(secret)
    if how == "refusal": raise digline.RefusedError(secret)
    if how == "usage": raise digline.UsageError(secret)
    if how == "exit": sys.exit(secret)
    if how == "code": sys.exit(3)
    if how == "asserts": assert secret == "other"
    if how == "skip": pytest.skip(secret)
    if how == "xfail": pytest.xfail(secret)
    if how == "fail": pytest.fail(secret)
    if how == "leave": pytest.exit(secret, returncode=0)
    if how == "cause": raise RuntimeError from ValueError(secret)
    if how == "group": raise ExceptionGroup("several", [ValueError(secret)])
    if how == "missing": __import__(secret)
    if how == "note":
        error = KeyError()
        error.add_note(secret)
        raise error
"""

SUITES = """
import json, digline, pytest
from digline.checks import Contains, LlmRubric
pytest.register_assert_rewrite("faults")
from faults import provoke

def cases(place):
    return [digline.Case(how, vars={"secret": secret}) for how, secret in SECRETS[place].items()]

SECRETS = json.load(open("secrets.json"))

def fault(case):
    provoke(case.id, case.vars["secret"])

def judge(prompt):
    provoke(*prompt.split("<<")[1].split(">>")[0].split())

def declare(place, concurrency):
    def check(case): fault(case)
    checks = {"check": check, "judge": LlmRubric(rubric="Is it kind?", judge=judge, threshold=0.5)}
    name = f"{place}-{concurrency}"
    chosen = [checks.get(place, Contains("<"))]

    @digline.suite(cases(name), chosen, name=name, concurrency=concurrency)
    def target(case):
        if place == "target": fault(case)
        return f"<<{case.id} {case.vars['secret']}>>"
    globals()[f"test_{name}"] = target

def declare_preflight(how):
    name = f"preflight-{how}"
    def preflight(): provoke(how, SECRETS["preflight"][how])

    @digline.suite([digline.Case(how)], [Contains("a")], name=name, preflight=preflight)
    def target(case): return "a"
    globals()[f"test_{name}"] = target

for place in ("target", "check", "judge"):
    declare(place, 1), declare(place, 4)
for how in SECRETS["preflight"]:
    declare_preflight(how)

@digline.suite(cases("async"), [Contains("a")], concurrency=4)
async def test_async(case): fault(case)

# After a sys.exit in a fixture, pytest cannot set that fixture up again.
def declare_fixture(how):
    def client(): provoke(how, SECRETS["fixture"][how])

    @pytest.mark.usefixtures(f"client_{how}")
    @digline.suite([digline.Case(how)], [Contains("a")], name=f"fixture-{how}")
    def target(case): return "a"
    globals()[f"client_{how}"] = pytest.fixture(client, name=f"client_{how}")
    globals()[f"test_fixture_{how}"] = target

for how in SECRETS["fixture"]:
    declare_fixture(how)
"""

PLACES = [f"{place}-{n}" for place in ("target", "check", "judge") for n in (1, 4)]
PLACES += ["async"]


def errors_in(value):
    if isinstance(value, dict) and "sentence" in value and "reproduce" in value:
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from errors_in(part)


def read_every_way(agent, suite, case):
    agent("list_runs", suite=suite)
    agent("get_baseline", suite=suite)
    agent("diff", suite=suite, against="latest")
    agent("case_history", suite=suite, case=case)
    return agent("get_run", suite=suite, limit=100), agent("compare", suite=suite, limit=100)


def test_every_failure_in_every_place(agent, project, person):
    secrets = {
        place: {how: f"{MARKER}_{place.replace('-', '')}_{how}" for how in KINDS}
        for place in [*PLACES, "preflight", "fixture"]
    }
    project.write("secrets.json", json.dumps(secrets))
    project.write("faults.py", FAULTS)
    project.write("test_all.py", SUITES)
    reply = agent("run", suite="test_all.py", max_calls=1000)
    assert reply["verdict"] == "not judged"
    assert len(reply["suites"]) == len(PLACES) + 2 * len(KINDS)

    def check_told(error, place, how):
        assert error["kind"] == KINDS[how], (place, how)
        assert any("faults.py:" in at or "test_all.py:" in at for at in error["locations"])
        code, shown = person(error["reproduce"])
        assert code == 0
        if how == "code":
            assert error["exit_code"] == 3
        else:
            assert "withheld" in error and "message" not in error
            assert secrets[place][how] in shown, (place, how)
        assert "Traceback" in shown or how == "skip"

    for place in PLACES:
        run, comparison = read_every_way(agent, place, "any")
        for cases in (run["cases"], comparison["changed"]):
            assert {case["id"] for case in cases} == set(KINDS)
            for case in cases:
                [error] = errors_in(case)
                check_told(error, place, case["id"])
    for suite in reply["suites"]:
        place, _, how = suite["suite"].partition("-")
        if place in ("preflight", "fixture"):
            [error] = errors_in(suite)
            check_told(error, place, how)
            assert list(errors_in(agent("get_run", suite=suite["suite"]))) == [error]
    # In a fixture, pytest.exit ends the whole session.
    [ending] = reply["errors"]
    assert ending["kind"] == "Exit"
    assert MARKER not in agent.heard
    code, shown = person(ending["reproduce"])
    assert code == 2
    assert secrets["fixture"]["leave"] in shown and secrets["target-4"]["any"] + "-noise" in shown


def test_a_run_that_goes_well_sends_no_payload(agent, project, person):
    source = """
        import digline, pytest
        from digline import Calibration, Case, Response, Score
        from digline.checks import Contains

        S = "zq" + "_secret"

        def graded(output):
            return Score(float(open("score").read()), reason=S, metadata={"text": S, "words": 7})

        @pytest.fixture(scope="module")
        def client():
            yield
            if open("score").read() == "0.1": raise OSError(S)

        cases = [
            Case("full", vars={S: S}, expected=S, context=[S], metadata={S: S}, label="negative"),
            Case("paused", suspended=S),
            Case("anchor", calibration=Calibration(S, "graded", 0.05, 1, input=S)),
        ]

        @digline.suite(cases, [Contains(S), digline.check(graded, threshold=0.5)], pinned=["p.txt"])
        def test_quiet(case, client):
            call = {"tool": S, "arguments": {S: S}, "result": S}
            return Response(S, input=S, tool_calls=[call], metadata={S: S}, config={"user": S})
    """
    project.write("test_quiet.py", source)
    project.write("p.txt", MARKER)
    project.write("score", "0.9")
    project.promote()
    project.write("score", "0.1")
    project.write("p.txt", MARKER * 2)
    agent("list_suites")
    reply = agent("run", suite="quiet")
    run, comparison = read_every_way(agent, "quiet", "full")
    assert reply["verdict"] == "worse"
    assert run["cases"][0]["verdicts"][1]["metrics"] == {"words": 7}
    stored = project.suite_store().run("latest")
    digests = [each.digest for each in (*stored.cases.values(), *stored.header.rules.checks)]
    for private in (MARKER, "negative", *digests, stored.header.artifacts[0].digest):
        assert private not in agent.heard
    assert MARKER in person(comparison["review"])[1]
    [teardown] = reply["errors"]
    assert teardown["kind"] == "OSError" and teardown["locations"][-1].endswith("test_quiet.py:14")
    assert f"OSError: {MARKER}" in person(teardown["reproduce"])[1]


def test_a_run_that_keeps_no_traceback_is_reproduced_by_calling_its_case(agent, project, person):
    body = "raise ValueError('zq' + '_secret' + ask(case))"
    project.suite(body=body, settings="record_responses=False")
    error = agent("run", suite="support")["suites"][0]["changed"][0]["error"]
    project.calls()
    assert MARKER not in agent.heard
    assert MARKER in person(error["reproduce"])[1]
    assert project.calls() == ["parcel"]


def test_a_server_that_echoes_the_request(agent, project, person, server):  # noqa: F811
    def echo(request):
        text = json.dumps(request.body.get("messages", [request.body])[-1])
        if "garbled" in text:
            return Reply(200, f"<html>{text}</html>")
        return Reply(401 if f"{MARKER}_key" in text else 400, {"error": {"message": text}})

    server.reply(echo)
    provider = f'provider = "openai/m", base_url = "{server.url}/v1"'
    targets = {
        "http": f'type = "http", url = "{server.url}", output_path = "a", body.q = "case.vars.q"',
        "provider": f'type = "provider", prompt = "{{q}}", {provider}',
        "judge": 'type = "python", function = "app:echo"',
        "command": 'type = "command", command = ["sh", "-c", "cat >&2; exit 1"]',
    }
    project.write("app.py", "def echo(case): return case.vars['q']")
    rows = (f"{id},{MARKER}_{id}" for id in ("rejected", "garbled", "key"))
    project.write("cases.csv", "\n".join(["id,q", *rows]))
    for name, target in targets.items():
        check = 'type = "contains", needle = "a"'
        if name == "judge":
            check = (
                f'type = "llm_rubric", rubric = "Kind?", threshold = 0.5, judge = {{{provider}}}'
            )
        suite = (
            f'suite = {{name = "remote", tenant = "{name}", cases = "cases.csv", concurrency = 1}}'
        )
        toml = f"{suite}\ntarget = {{{target}}}\nassertions = [{{{check}}}]"
        project.write(f"{name}.digline.toml", toml)
    reply = agent("run", suite="remote")
    assert reply["verdict"] == "not judged"
    assert len(reply["suites"]) == len(targets)
    for suite in reply["suites"]:
        read_every_way(agent, f"{suite['tenant']}/remote", "rejected")
        errors = list(errors_in(suite))
        assert len(errors) >= 3
        for error in errors:
            assert error["kind"] and error["locations"] and "withheld" in error
            assert MARKER in person(error["reproduce"])[1]
        assert ("1" if suite["tenant"] == "command" else "400") in str(errors)
    assert MARKER not in agent.heard


@pytest.mark.parametrize("damaged", ["baseline", "run"])
def test_a_damaged_stored_file(agent, project, person, damaged):
    project.suite()
    project.promote()
    suite_store = project.suite_store()
    path = (
        suite_store.baseline_path if damaged == "baseline" else suite_store.run_file("latest").path
    )
    with path.open("a") as file:
        file.write(f'{{"type":"case","{MARKER}":1}}\n')
    replies = [agent("compare"), agent("diff", suite="test_support.py", against="baseline")]
    if damaged == "baseline":
        replies += [agent("get_baseline"), agent("run", suite="support")]
    else:
        replies += [agent("get_run"), agent("list_runs"), agent("case_history", case="refund")]
    for reply in replies:
        [error] = errors_in(reply)
        assert f"{path} is damaged at line" in error["sentence"]
        code, shown = person(error["reproduce"])
        assert code == 64 and MARKER in shown
    assert MARKER not in agent.heard
