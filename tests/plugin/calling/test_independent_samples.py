"""Each sample, and each confirmation, has function-scoped fixtures of its own."""

import pytest

SUITE = """
import os, pytest, digline
from digline.checks import Equals

def log(word):
    with open("calls.log", "a") as file:
        file.write(word + " ")

@pytest.fixture(scope="module")
def wide():
    log("wide")

@pytest.fixture
def cart(wide, tmp_path, monkeypatch):
    log("up")
    assert "CART" not in os.environ and not list(tmp_path.iterdir())
    monkeypatch.setenv("CART", "open")
    (tmp_path / "cart").touch()
    {set_up}
    yield []
    log("down")
    {tear_down}

CASES = [digline.Case(id, expected=1) for id in {ids!r}]

@digline.suite(CASES, [Equals()], samples={samples}, {settings})
def test_cart(case, cart):
    log("call")
    cart.append("kettle")
    return len(cart) + os.path.exists("broken")
"""


def write(project, ids="ab", samples=3, settings="", set_up="", tear_down=""):
    parts = {"set_up": set_up, "tear_down": tear_down, "settings": settings}
    project.write("test_cart.py", SUITE.format(ids=ids, samples=samples, **parts))


@pytest.mark.parametrize("has_alarm", [True, False])
def test_a_fixture_is_set_up_and_torn_down_around_each_sample(project, monkeypatch, has_alarm):
    monkeypatch.setattr("digline.engine.execution.alarm.available", lambda: has_alarm)
    write(project, settings="concurrency=4")
    project.pytest("--digline-promote").assert_outcomes(passed=3)
    assert project.calls() == ["wide", *["up", "call", "down"] * 6]
    project.write("broken", "")
    project.pytest().stdout.fnmatch_lines(["cart: 2 worse*"])
    calls = project.calls()
    assert calls.count("call") > 6
    assert calls == ["wide", *["up", "call", "down"] * calls.count("call")]


def test_shared_fixtures_opts_out(project):
    write(project, settings="shared_fixtures=True")
    project.pytest()
    assert project.calls() == ["wide", "up", *["call"] * 6, "down"]


SECOND = "if open('calls.log').read().count('up') == 2: "


@pytest.mark.parametrize("where", ["set_up", "tear_down"])
def test_a_fixture_that_fails_between_samples_is_blamed_and_can_be_resumed(project, where):
    write(project, ids="a", **{where: SECOND + "raise OSError('no room')"})
    result = project.pytest()
    result.stdout.fnmatch_lines(["cart[[]a] could not be judged: a fixture failed: *no room"])
    assert (project.path / "calls.log").read_text().count("call") == 2
    assert project.pytest("--digline-resume").ret == 0
    assert project.calls().count("call") == 3


def test_a_fixture_that_skips_between_samples_skips_the_case(project):
    write(project, set_up=SECOND + "pytest.skip('no shop')")
    project.pytest().stdout.fnmatch_lines(["*pytest skipped 1 case: a*"])


ASYNC = """
import asyncio, pytest, digline
from digline.checks import Equals

@{fixture}
async def cart():
    yield asyncio.get_running_loop(), []

@pytest.fixture
def anyio_backend():
    return "asyncio"

class TestCart:
    def setup_method(self):
        assert not hasattr(self, "seen")
        self.seen = []

    @pytest.mark.{mark}
    @digline.suite([digline.Case(id, expected=[True, 1, 1]) for id in "ab"], [Equals()], samples=3)
    async def test_cart(self, case, cart):
        loop, items = cart
        items.append(1)
        self.seen.append(1)
        return [loop is asyncio.get_running_loop(), len(items), len(self.seen)]
"""


@pytest.mark.parametrize(
    ("plugin", "fixture", "mark"),
    [
        ("pytest_asyncio.plugin", "__import__('pytest_asyncio').fixture", "asyncio"),
        ("anyio.pytest_plugin", "pytest.fixture", "anyio"),
    ],
)
def test_an_async_fixture_its_loop_and_a_class_s_instance_are_new_too(
    project, plugin, fixture, mark
):
    project.write("test_cart.py", ASYNC.format(fixture=fixture, mark=mark))
    project.write("pytest.ini", "[pytest]\nasyncio_default_fixture_loop_scope = function")
    project.pytest("-p", plugin).assert_outcomes(passed=3)
