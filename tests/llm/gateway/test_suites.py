"""Suites whose application is another process, and whose model calls pass through the gateway."""

import gzip
import os
import re
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from digline import UsageError
from pytest_digline.calling.gateway import gateway_of

KEY = "sk-made-up-for-tests"
ONE_AT_A_TIME = "samples ran one at a time"


def stored(project):
    """The text of all that is in the store."""
    files = [path.read_bytes() for path in (project.path / ".digline").rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(f) if f[:2] == b"\x1f\x8b" else f for f in files).decode(
        "utf-8", "replace"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.mark.parametrize(
    ("kind", "habits", "overlaps"),
    [
        ("command", ["echo"], True),
        ("http", ["baggage", "stream"], True),
        ("http", ["warm-up"], False),
    ],
)
def test_an_application_is_priced_replayed_and_diffed(
    project, model, write_suite, kind, habits, overlaps
):
    write_suite(kind, *habits)
    model.pause = 0.25 if overlaps else 0.02
    assert (ONE_AT_A_TIME in project.promote().stdout.str()) != overlaps
    warm_up = habits.count("warm-up")
    asked = model.requests()
    assert len(asked) == 3 + warm_up
    assert {each.headers["authorization"] for each in asked} == {f"Bearer {KEY}"}
    assert not any("baggage" in each.headers for each in asked)
    assert (model.most > 1) == overlaps

    model.pause = 0
    result = project.pytest()
    assert (result.ret, len(model.requests())) == (0, warm_up)
    assert ONE_AT_A_TIME not in result.stdout.str()
    assert ("outside any sample" in result.stdout.str()) == bool(warm_up)

    project.write("prompt.txt", "You are nobody's support.")
    red = project.pytest()
    assert red.ret == 1
    red.stdout.fnmatch_lines(["*system prompt*", "*- You are Northwind's*", "*+ You are nobody's*"])
    text = stored(project)
    assert "What of c1?" in text
    assert KEY not in text
    assert not re.search(r"127\.0\.0\.1:\d|/[0-9a-f]{32}/", text)


def test_each_sample_has_its_own_reply_also_under_xdist(project, model, write_suite):
    write_suite("http", "baggage", cases=2, settings="samples = 5")
    project.promote()
    assert len(model.requests()) == 10
    assert project.pytest("-n", "2").ret == 0
    assert model.requests() == []


def test_a_replayed_answer_is_as_slow_as_it_was(project, model, write_suite):
    budget = '[[assertions]]\ntype = "latency_budget"\nmax_ms = 300'
    write_suite("http", "baggage", cases=1, more=budget)
    model.pause = 0.3
    project.promote()
    result = project.pytest()
    assert len(model.requests()) == 1
    assert "1 known failure" in result.stdout.str()


def test_calls_that_lose_their_baggage_are_in_doubt_until_samples_stop_overlapping(
    project, model, write_suite
):
    write_suite("http", "some-baggage", cases=5, settings="concurrency = 2")
    model.pause = 0.15
    result = project.pytest("-rA")
    passed = re.findall(r"^PASSED \S+\[(c\d)\]", result.stdout.str(), re.M)
    assert passed == ["c0", "c3", "c4"]
    assert "cost is unknown" in result.stdout.str()
    assert ONE_AT_A_TIME in result.stdout.str()


def test_a_call_after_the_answer_is_never_given_to_the_next_sample(project, model, write_suite):
    write_suite("http", "late")
    repeat = model.answer
    model.answer = lambda asked: time.sleep(5 * ("title" in asked.text)) or repeat(asked)
    result = project.pytest("-rA")
    assert not re.findall(r"^PASSED \S+\[(c\d)\]", result.stdout.str(), re.M)
    assert "went on working after a sample was over" in result.stdout.str()


def test_after_a_time_out_calls_with_no_baggage_are_in_doubt(project, model, write_suite):
    write_suite("http", cases=2, more="timeout = 0.6")
    repeat = model.answer
    model.answer = lambda asked: time.sleep(5 * ("c0" in asked.text)) or repeat(asked)
    said = project.pytest().stdout.str()
    assert "timed out after 0.6 s" in said
    assert "cost is unknown" in said


def test_a_request_that_quotes_the_gateways_address_is_the_same_in_each_run(
    project, model, write_suite
):
    write_suite("http", "quote", cases=1)
    model.answer = lambda asked: "Northwind's support. What of c0?"
    project.promote()
    assert project.pytest().ret == 0
    [asked] = model.requests()
    assert re.search(r"http://127.0.0.1:\d+/(\w+)", asked.text)[1] not in stored(project)


def test_a_running_application_is_pointed_at_a_fixed_address(
    project, model, write_suite, monkeypatch
):
    write_suite("running", "baggage")
    port, address = free_port(), f"http://127.0.0.1:{free_port()}/a-long-enough-secret"
    monkeypatch.setenv("APP_URL", f"http://127.0.0.1:{port}")
    assert "give the target a start, or set DIGLINE_GATEWAY" in project.pytest().stdout.str()

    monkeypatch.setenv("DIGLINE_GATEWAY", address)
    environment = {**os.environ, "PORT": str(port), "OPENAI_BASE_URL": f"{address}/openai"}
    with subprocess.Popen([sys.executable, "service.py", "baggage"], env=environment) as service:
        try:
            while service.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.02)
            project.promote()
            assert len(model.requests()) == 3
            assert project.pytest().ret == 0
            assert model.requests() == []
        finally:
            service.kill()
    assert "a-long-enough-secret" not in stored(project)


def test_two_workers_cannot_share_a_fixed_address(monkeypatch):
    monkeypatch.setenv("DIGLINE_GATEWAY", f"http://127.0.0.1:{free_port()}/a-long-enough-secret")
    worker = SimpleNamespace(stash=pytest.Stash(), workerinput={"workercount": 2})
    with pytest.raises(UsageError, match="run without -n"):
        gateway_of(worker)


PYTHON_SUITES = """
import json, os, subprocess, sys
import openai, pytest
import digline
from digline.checks import Contains, CostBudget

def suite(**settings):
    checks = [Contains(), CostBudget(0.004)]
    return digline.suite("cases.csv", checks, replay=True, concurrency=4, **settings)

@suite(gateway=True)
def test_subprocess(case, digline_gateway):
    given = json.dumps({"vars": dict(case.vars)})
    environment = {**os.environ, **digline_gateway.env()}
    command = [sys.executable, "-S", "service.py"]
    return subprocess.check_output(command, input=given, env=environment, text=True)

@pytest.fixture(scope="module")
def client(digline_gateway):
    return openai.AsyncOpenAI(base_url=digline_gateway.env()["OPENAI_BASE_URL"])

@suite(gateway=True)
async def test_client(case, client, digline_gateway):
    messages = [{"role": "user", "content": case.expected}]
    reply = await client.chat.completions.create(
        model="gpt-4o", messages=messages, extra_headers=digline_gateway.headers()
    )
    return reply.choices[0].message.content
"""


def test_the_fixture_serves_a_subprocess_and_a_client_whose_calls_count_once(
    project, model, write_suite
):
    write_suite("python")
    project.write("test_support.py", PYTHON_SUITES)
    project.promote()
    assert len(model.requests()) == 6
    result = project.pytest()
    assert (result.ret, model.requests()) == (0, [])
    assert result.stdout.str().count("replayed 3 of 3") == 2
    assert ONE_AT_A_TIME not in result.stdout.str()

    project.write("test_support.py", PYTHON_SUITES.replace("gateway=True", ""))
    assert "needs the setting gateway" in project.pytest().stdout.str()
    assert model.requests() == []


def test_a_sample_that_is_given_up_for_its_chain_is_not_retried(project, model, write_suite):
    write_suite("http", "chain", cases=1)
    suite = project.path / "support.digline.toml"
    suite.write_text(suite.read_text().replace("0.01", "1"))
    model.answer = lambda asked: "Northwind's support. What of c0?"
    assert project.promote().ret == 0
    model.requests()
    project.write("prompt.txt", "Be brief.")
    project.write("asked.txt", "")
    assert (project.pytest().ret, len(model.requests())) == (0, 3)
    assert (project.path / "asked.txt").read_text().count("What of c0?") == 2
