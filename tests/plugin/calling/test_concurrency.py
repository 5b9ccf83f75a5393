"""Overlap is shown with barriers and counters, never with a stopwatch."""

import os
import pty
import signal
import time
from collections import Counter
from xml.etree import ElementTree

import pytest

HEAD = """
import asyncio, logging, os, pathlib, threading, time, pytest, digline
from digline import Case
from digline.checks import Contains

def log(text):
    with open(pathlib.Path(__file__).with_name("calls.log"), "a") as file:
        file.write(text + "\\n")

def suite(count, checks=(Contains("ok"),), **settings):
    return digline.suite([Case(f"c{n}") for n in range(count)], checks, **settings)
"""


@pytest.fixture
def write(project):
    return lambda source: project.write("test_it.py", HEAD + project.write("x", source).read_text())


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_sync_and_async_targets_samples_and_checks_overlap(project, write):
    write(
        """
        threads, tasks = threading.Barrier(6, timeout=20), asyncio.Barrier(6)

        @suite(6, concurrency=6)
        def test_sync(case):
            return f"ok {threads.wait()}"

        @suite(6, concurrency=6, timeout=20)
        async def test_async(case):
            return f"ok {await tasks.wait()}"

        @suite(2, concurrency=6, samples=3)
        def test_samples(case):
            return f"ok {threads.wait()}"

        @suite(6, [lambda output: threads.wait() >= 0], concurrency=6)
        def test_checks(case):
            return "ok"
        """
    )
    project.pytest("-W", "error").assert_outcomes(passed=24)
    assert project.suite_store("samples").run("latest").cases["c0"].verdicts[0].samples == (1, 1, 1)


def test_no_more_calls_than_the_concurrency_are_under_way(project, write):
    write(
        """
        room = threading.BoundedSemaphore(3)

        @suite(30, concurrency=9)
        def test_it(case):
            assert room.acquire(blocking=False)
            time.sleep(0.005)
            room.release()
            return "ok"
        """
    )
    project.pytest("--digline-concurrency=3").assert_outcomes(passed=31)


@pytest.mark.parametrize("capture", ["fd", "sys"])
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_prints_logs_and_durations_land_on_their_own_item(project, write, kind, capture):
    pause = "time.sleep(0.1)" if kind == "def" else "await asyncio.sleep(0.1)"
    write(
        f"""
        @suite(12, concurrency=6)
        {kind} test_it(case):
            print("before", case.id)
            {pause}
            logging.getLogger("app").warning("logged %s", case.id)
            print("after", case.id)
            return "ok"
        """
    )
    options = ["--junitxml=junit.xml", "-o", "junit_logging=all", f"--capture={capture}"]
    result = project.spawn(*options)
    assert result.ret == 0
    assert "before" not in result.stdout.str() + result.stderr.str()
    items = list(ElementTree.parse(project.path / "junit.xml").iter("testcase"))[:12]
    for number, item in enumerate(items):
        words = item.find("system-out").text.split()
        assert [word for word in words if word[0] == "c"] == [f"c{number}"] * 3
        assert float(item.get("time")) >= 0.1


def test_a_function_scoped_fixture_runs_cases_one_at_a_time_and_is_named(project, write):
    write(
        """
        @pytest.fixture(autouse=True)
        def environment(monkeypatch, request):
            monkeypatch.setenv("ITEM", request.node.name)

        @suite(4, concurrency=4)
        def test_it(case):
            assert case.id in os.environ["ITEM"]
            assert threading.current_thread() is threading.main_thread()
            return "ok"
        """
    )
    result = project.pytest()
    result.assert_outcomes(passed=5)
    result.stdout.fnmatch_lines(["*warning*environment*shared_fixtures"])


@pytest.mark.parametrize("flags", [(), ("-x",)])
def test_shared_fixtures_are_set_up_once_and_outlive_every_call(project, write, flags):
    write(
        """
        @pytest.fixture
        def client(tmp_path, monkeypatch):
            log("open")
            yield
            log("close")

        @suite(8, concurrency=4, shared_fixtures=True)
        def test_it(case, client):
            time.sleep(0.1 if case.id != "c1" else 0)
            log("call")
            return "no" if case.id == "c1" else "ok"

        def test_later():
            log("later")
        """
    )
    assert project.pytest(*flags).parseoutcomes()["failed"] == 1
    events = [event for event in project.calls() if event != "later"]
    assert events == ["open", *["call"] * (len(events) - 2), "close"]


LOOPS = {
    "pytest_asyncio.plugin": (
        "import pytest_asyncio\n@pytest_asyncio.fixture(scope='{scope}', loop_scope='{scope}')",
        "",
    ),
    "anyio": (
        "@pytest.fixture(scope='module')\ndef anyio_backend(): return 'asyncio'\n"
        "@pytest.fixture(scope='{scope}')",
        "@pytest.mark.anyio",
    ),
}


@pytest.mark.parametrize("plugin", LOOPS)
@pytest.mark.parametrize(("scope", "concurrency"), [("function", 1), ("module", 1), ("module", 4)])
def test_an_async_target_runs_on_the_loop_of_its_fixture(
    project, write, plugin, scope, concurrency
):
    fixture, mark = LOOPS[plugin]
    write(
        f"{fixture.format(scope=scope)}\n"
        "async def loop():\n"
        "    yield asyncio.get_running_loop()\n"
        f"barrier = asyncio.Barrier({concurrency})\n"
        f"{mark or '@pytest.mark.asyncio'}\n"
        f"@suite(4, concurrency={concurrency}, timeout=20)\n"
        "async def test_it(case, loop):\n"
        f"    {'await barrier.wait()' if concurrency > 1 else 'pass'}\n"
        "    return 'ok' if loop is asyncio.get_running_loop() else 'another loop'\n"
    )
    options = ["-o", "asyncio_default_fixture_loop_scope=function"] * ("asyncio" in plugin)
    project.pytest("-p", plugin, "-W", "error", *options).assert_outcomes(passed=5)


ASYNCIO = ("-p", "pytest_asyncio.plugin", "-o", "asyncio_default_fixture_loop_scope=function")
ON_THE_SESSIONS_LOOP = """
LOOPS = set()
@pytest.mark.asyncio(loop_scope="session")
async def test_plain(): LOOPS.add(asyncio.get_running_loop())
@pytest.mark.asyncio(loop_scope="session")
@suite(2)
async def test_it(case): return "ok" if asyncio.get_running_loop() in LOOPS else "another loop"
"""


def test_the_loop_scope_of_a_mark_is_honoured(project, write):
    write(ON_THE_SESSIONS_LOOP)
    project.pytest(*ASYNCIO).assert_outcomes(passed=4)


def test_a_pytest_asyncio_that_would_use_another_loop_is_refused(project, write, monkeypatch):
    write(ON_THE_SESSIONS_LOOP)
    monkeypatch.delattr("pytest_asyncio.plugin._session_scoped_runner")  # as before 1.1
    project.pytest(*ASYNCIO).stderr.fnmatch_lines(["*install pytest-asyncio 1.1 or later"])


def test_a_loop_scope_that_follows_the_fixtures_is_honoured(project, write):
    if not hasattr(pytest.importorskip("pytest_asyncio.plugin"), "_MATCH_FIXTURE_SCOPE"):
        pytest.skip("this pytest-asyncio has no such setting")
    write(
        "import pytest_asyncio\n@pytest_asyncio.fixture(scope='module')\n"
        "async def loop(): return asyncio.get_running_loop()\n@suite(2)\n"
        "async def test_it(case, loop): return 'ok' * (loop is asyncio.get_running_loop())\n"
    )
    setting = "asyncio_default_fixture_loop_scope=fixture-scope"
    project.pytest(*ASYNCIO, "-o", setting).assert_outcomes(passed=3)


def test_a_case_that_its_own_mark_skips_is_not_called_ahead(project):
    project.suite(settings="concurrency=4")
    project.write(
        "conftest.py",
        """
        import pytest
        def pytest_collection_modifyitems(items):
            items[-1].add_marker(pytest.mark.skip)
        """,
    )
    project.pytest().assert_outcomes(passed=3, skipped=1)
    assert sorted(project.calls()) == ["parcel", "refund"]


HANGS = """
def hang(case):
    while case.id == "c1":
        try:
            time.sleep(600)
        except:
            pass
    return "ok"

@suite(3, timeout=0.3, concurrency=N)
def test_sync(case):
    return hang(case)

@suite(3, timeout=0.3, concurrency=N)
async def test_async(case):
    await asyncio.sleep(600 * (case.id == "c1"))
    return "ok"

@suite(3, timeout=0.3, concurrency=N)
async def test_thread(case):
    return await asyncio.to_thread(hang, case)

def stuck(output, case):
    return time.sleep(600 * (case.id == "c1")) is None

@suite(3, [stuck, Contains("ok")], timeout=0.3, concurrency=N)
def test_check(case):
    return "ok"
"""


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_hung_call_errors_its_case_and_the_process_exits(project, write, concurrency):
    write(f"N = {concurrency}" + HANGS)
    result = project.spawn()
    result.assert_outcomes(passed=12, errors=4)
    result.stdout.fnmatch_lines(
        ["sync[[]c1] could not be judged: the target timed out after 0.3 s*"]
    )
    verdicts = project.suite_store("check").run("latest").cases["c1"].verdicts
    assert [verdict.status for verdict in verdicts] == ["error", "pass"]


def test_time_in_the_queue_does_not_count_against_a_call(project, write):
    write("@suite(40, timeout=1, concurrency=2)\ndef test_it(case): time.sleep(0.06); return 'ok'")
    project.pytest().assert_outcomes(passed=41)


SLOW_FIRST = """
@suite(20, concurrency={concurrency}, samples={samples})
def test_it(case):
    log(case.id)
    while case.id in {stuck} and not os.path.exists("go"):
        time.sleep(0.01)
    return "ok"
"""


@pytest.mark.parametrize(
    ("stop", "concurrency", "samples", "stuck", "calls"),
    [
        (signal.SIGKILL, 4, 1, ["c0"], 20),
        (signal.SIGKILL, 4, 3, ["c0"], 60),
        (signal.SIGINT, 4, 1, ["c0"], 20),
        (signal.SIGINT, 1, 3, ["c9"], 28),
    ],
)
def test_a_stopped_run_resumes_without_paying_twice(
    project, write, stop, concurrency, samples, stuck, calls
):
    write(SLOW_FIRST.format(concurrency=concurrency, samples=samples, stuck=stuck))
    child = project.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    log = project.path / "calls.log"
    wait_for(lambda: log.exists() and len(log.read_text().split()) == calls)
    child.send_signal(stop)
    output = child.communicate(timeout=20)[0]
    assert child.returncode == (2 if stop == signal.SIGINT else -9)
    assert ("--digline-resume" in output) == (stop == signal.SIGINT)
    assert project.pytest("--digline-promote", "--digline-run=latest").ret == 1
    project.write("go", "")
    project.pytest("--digline-resume").assert_outcomes(passed=21)
    assert 20 * samples < len(project.calls()) <= 20 * samples + 2 * concurrency
    assert len(project.suite_store().run_keys()) == 1
    project.promote("--digline-run=latest")


def test_x_stops_spending(project, write):
    write(
        """
        @suite(200, concurrency=4)
        def test_it(case):
            log(case.id)
            time.sleep(0.2 * (case.id == "c0"))
            return "no" if case.id == "c0" else "ok"
        """
    )
    project.pytest("-x").assert_outcomes(failed=1, skipped=1)
    assert len(project.calls()) <= 9


@pytest.mark.parametrize("dist", ["load", "loadscope", "loadfile", "loadgroup", "worksteal"])
def test_each_case_is_called_once_a_sample_under_xdist(project, write, dist):
    write(
        """
        @suite(60, concurrency=4, samples=3)
        def test_it(case):
            log(case.id)
            time.sleep(0.01 * (len(case.id) == 2))
            return "ok"
        """
    )
    project.pytest("-n", "2", "--dist", dist).assert_outcomes(passed=61)
    assert Counter(project.calls()) == {f"c{n}": 3 for n in range(60)}
    assert project.suite_store().run("latest").header.totals.calls == 180


def test_a_worker_overlaps_the_cases_that_it_was_given(project, write):
    write(
        """
        barrier = threading.Barrier(4, timeout=20)

        @suite(8, concurrency=4)
        def test_it(case):
            return f"ok {barrier.wait()}"
        """
    )
    project.pytest("-n", "2", "--dist", "loadfile").assert_outcomes(passed=9)


def test_a_terminal_shows_progress_while_the_first_case_is_slow(project, write):
    write(SLOW_FIRST.format(concurrency=4, samples=1, stuck=["c0"]))
    reader, writer = pty.openpty()
    child = project.start(stdout=writer)
    os.close(writer)
    seen = b""
    while b"19 of 20 done" not in seen:
        seen += os.read(reader, 4096)
    project.write("go", "")
    assert child.wait(20) == 0
    os.close(reader)


def test_a_slow_serial_run_says_how_to_speed_it_up(project, monkeypatch):
    project.suite()
    project.pytest().stdout.no_fnmatch_line("*concurrency=8*")
    monkeypatch.setattr("pytest_digline.calling.caller._SLOW", 0)
    project.pytest().stdout.fnmatch_lines(["*one at a time*--digline-concurrency=8*"])
