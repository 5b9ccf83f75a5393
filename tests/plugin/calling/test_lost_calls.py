"""In a sampled suite, a call that the provider lost is made again, and no other failure is."""

import itertools

import pytest

from tests.support.loopback import Reply

ANSWER = {"choices": [{"message": {"role": "assistant", "content": "Northwind"}}], "model": "m"}

APP = """
import httpx2 as httpx
CLIENT = httpx.Client(trust_env=False, verify=False)

def post(timeout=5):
    body = {{"model": "m", "messages": [{{"role": "user", "content": "Hello"}}]}}
    return CLIENT.post("{url}/v1/chat/completions", json=body, timeout=timeout)

def model():
    return post().raise_for_status().json()["choices"][0]["message"]["content"]

def wrapping():
    try:
        return model()
    except httpx.HTTPError as exc:
        raise RuntimeError from exc

def buggy():
    try:
        return model()
    except httpx.HTTPError:
        return {{}}["fallback"]
"""


def failing_at(server, numbers, status=503):
    count = itertools.count(1)
    server.reply(lambda _: Reply(status, {}) if next(count) in numbers else Reply(200, ANSWER))


@pytest.mark.parametrize(
    ("body", "status"),
    [("return model()", 503), ("return model()", 429), ("return wrapping()", 500)],
)
def test_a_lost_sample_is_drawn_again_and_counted(project, server, digline, body, status):
    failing_at(server, {4}, status)
    project.suite(marks=APP.format(url=server.url), body=body, settings="samples=3")
    result = project.pytest("-v")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["  made again after a 429, a 5xx or a dropped connection: 1 call"])
    assert len(server.requests) == 10
    assert digline("compare", "--json")[1]["totals"]["redrawn"] == 1
    project.promote("--digline-run=latest")


@pytest.mark.parametrize(
    ("body", "status", "settings"),
    [
        ("return buggy()", 503, "samples=3"),
        ("return model()", 400, "samples=3"),
        ("return model()", 503, "samples=1"),
    ],
    ids=["the application's own", "a bad request", "one sample"],
)
def test_no_other_failure_is_drawn_again(project, server, body, status, settings):
    failing_at(server, {2}, status)
    project.suite(marks=APP.format(url=server.url), body=body, settings=settings)
    project.pytest().assert_outcomes(passed=3, errors=1)
    assert len(server.requests) == 3 * int(settings[-1])


def test_a_hang_after_a_lost_call_is_not_drawn_again(project, server):
    failing_at(server, {1})
    body = "import time; return 'Northwind' if post().is_success else time.sleep(9)"
    settings = "samples=2, timeout=1"
    project.suite(["a"], marks=APP.format(url=server.url), body=body, settings=settings)
    project.pytest().stdout.fnmatch_lines(["*timed out after 1 s*"])
    assert len(server.requests) == 2


@pytest.mark.parametrize(("cases", "allowance"), [(3, 3), (50, 5)])
def test_an_outage_uses_up_the_allowance_and_is_red(project, cases, allowance):
    body = "ask(case); from digline.transport.faults import Lost; raise Lost('busy')"
    project.suite([f"c{n}" for n in range(cases)], body=body, settings="samples=5")
    assert project.pytest("--tb=no").ret == 1
    assert len(project.calls()) == 5 * cases + allowance


def test_a_lost_grade_is_asked_for_again_without_a_new_answer(project, server):
    failing_at(server, {2})
    checks = "[lambda output: model() == 'Northwind']"
    project.suite(marks=APP.format(url=server.url), checks=checks, settings="samples=2")
    project.pytest().assert_outcomes(passed=4)
    assert (len(project.calls()), len(server.requests)) == (6, 7)
    assert project.suite_store().run("latest").header.totals.redrawn == 1


def test_a_conversation_that_loses_a_turn_is_held_again_from_its_start(project, server):
    failing_at(server, {2})
    cases = "[Case('chat', turns=['Hi', 'Bye'])]"
    marks, checks = APP.format(url=server.url), "[lambda output: True]"
    project.suite(
        cases=cases, marks=marks, checks=checks, body="return model()", settings="samples=2"
    )
    project.pytest().assert_outcomes(passed=2)
    assert len(server.requests) == 6
