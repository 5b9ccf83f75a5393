"""Whatever the pytest child does, the server goes on serving."""

import time

import psutil
import pytest

#: Starts a process in a session of its own, notes both ids, and hangs.
HANG = """
import os, subprocess, sys, time

def hang():
    sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
    grandchild = subprocess.Popen(sleeper, start_new_session=True)
    with open("pids.new", "w") as file:
        print(os.getpid(), grandchild.pid, file=file)
    os.rename("pids.new", "pids")
    time.sleep(60)
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def hung(project):
    eventually((project.path / "pids").exists)
    return [psutil.Process(int(pid)) for pid in (project.path / "pids").read_text().split()]


def are_gone(processes):
    try:
        return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("body", "told"),
    [("os._exit(0)", "exited before"), ("os.kill(os.getpid(), 9)", "signal 9")],
)
def test_a_child_that_ends_early_is_not_a_pass(agent, project, body, told):
    project.suite(body=body)
    reply = agent("run", suite="support")
    assert reply["verdict"] == "not judged" and told in reply["errors"][0]["sentence"]
    assert agent("list_runs")["runs"][0]["verdict"] == "unfinished"


def test_a_child_may_print_read_and_leave_a_thread_running(agent, project):
    conftest = """
        import os, sys, threading, time
        os.write(1, b'{"jsonrpc": "2.0", "id": 1, "result": "zq-noise"}\\n\\xff' * 10_000)
        os.write(2, b"zq-noise" * 10_000)
        assert os.read(0, 1) == b""
        threading.Thread(target=time.sleep, args=[60]).start()
    """
    project.suite()
    project.write("pytest.ini", "[pytest]\naddopts = -s")
    project.write("conftest.py", conftest)
    assert agent("run", suite="support")["suites"][0]["counts"] == {"new": 3}
    assert "zq-noise" not in agent.heard


def test_cancelling_kills_the_tree_and_leaves_a_run_to_resume(agent, project):
    project.write("hanging.py", HANG)
    hang = "case.id == 'password' and not os.path.exists('pids') and __import__('hanging').hang()"
    project.suite(body=f"{hang}; return ask(case)")
    call = agent.start("run", suite="support")
    processes = hung(project)
    assert agent("list_runs")["runs"][0]["verdict"] == "running"
    call.cancel()
    eventually(lambda: are_gone(processes))
    assert project.calls() == ["parcel", "refund"]
    project.pytest("--digline-resume").assert_outcomes(passed=4)
    assert project.calls() == ["password"]
    assert agent("list_runs")["total_runs"] == 1


def test_a_hang_is_ended_a_slow_call_is_not_and_no_child_outlives_the_server(project, connect):
    project.write("hanging.py", HANG)
    project.write("test_hangs.py", "import hanging; hanging.hang()")
    project.suite(ids=["slow"], body="import time; time.sleep(6); return 'Northwind'")
    with connect(project.path, "--idle-timeout", "5") as agent:
        slow = agent.start("run", suite="test_support.py")
        listing = agent.start("list_suites")
        processes = hung(project)
        assert agent("list_runs")["total_runs"] <= 1
        assert "no sign of life" in listing.result().structured_content["errors"][0]["sentence"]
        eventually(lambda: are_gone(processes))
        assert slow.result().structured_content["verdict"] == "no baseline"

        (project.path / "pids").unlink()
        listing = agent.start("list_suites")
        processes = hung(project)
        processes[0].parent().kill()
        eventually(lambda: are_gone(processes))
        assert listing.exception()


def test_the_environment_cannot_make_a_run_promote(project, connect):
    project.suite()
    with connect(project.path, PYTEST_ADDOPTS="--digline-promote") as agent:
        assert "only when it is typed" in agent("run", suite="support")["errors"][0]["sentence"]
    assert not (project.path / ".digline").exists()
