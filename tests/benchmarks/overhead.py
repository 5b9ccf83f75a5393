"""What digline adds to pytest, as ratios within one run. `python -m tests.benchmarks.overhead`

Name parts to run only those: instant, scale, answers, unrelated, waiting, interrupt.
"""

import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

#: Only the plugins that a command names are loaded, and bytecode is cached as usual.
ENVIRONMENT = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
PLAIN = """
import pytest

@pytest.mark.parametrize("case", [f"c{{n}}" for n in range({cases})])
def test_plain(case):
    answer = "Hello " + case + " from Northwind"
    assert "Northwind" in answer
    assert len(answer) <= 400
    assert case in answer
"""
INSTANT = """
import digline
from digline.checks import Contains, Length

def mentions(output, case):
    return case.expected in output

@digline.suite(
    [digline.Case(f"c{{n}}", vars={{"n": n}}, expected=f"c{{n}}") for n in range({cases})],
    [Contains("Northwind"), Length(maximum=400), mentions],
)
def test_suite(case):
    return "Hello " + case.id + " from Northwind"
"""
CALLING = """
import asyncio, time, digline
from digline.checks import Contains

@digline.suite([digline.Case(f"c{{n}}") for n in range({cases})], [Contains("ok")], concurrency=32)
{target}
"""
LARGE = 'def test_suite(case):\n    return case.id + "ok" * 500_000'
SYNC = 'def test_suite(case):\n    time.sleep(0.1)\n    return "ok"'
ASYNC = 'async def test_suite(case):\n    await asyncio.sleep(0.1)\n    return "ok"'
HANG = """
def test_suite({parameters}):
    import os, signal, time
    if {first}:
        time.sleep(0.5)
        os.write(os.open("signalled", os.O_CREAT | os.O_WRONLY), str(time.time()).encode())
        os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)
"""
LOOP_TIMER = """
import time, pytest

@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtestloop():
    started = time.perf_counter()
    result = yield
    print(f"\\nloop={time.perf_counter() - started}")
    return result
"""
PYDANTIC_EVALS = """
import asyncio
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains

async def task(inputs):
    await asyncio.sleep(0.1)
    return "ok"

cases = [Case(name=f"c{n}", inputs=n) for n in range(500)]
dataset = Dataset(name="waiting", cases=cases, evaluators=[Contains("ok")])
dataset.evaluate_sync(task, max_concurrency=32, progress=False)
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    loop: float


def process(command, folder):
    started = time.perf_counter()
    child = subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    )
    with child.stdout:
        output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert status == 0, output[-2000:]
    loop = re.search(r"loop=(\S+)", output)
    wall = time.perf_counter() - started
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, float(loop[1]))


def project(source, *, plugin=True, promote=False):
    """Returns a function that runs pytest once on a project made of `source`."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    (folder / "pytest.ini").write_text("")
    (folder / "conftest.py").write_text(LOOP_TIMER)
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-q", *["-p", "digline"] * plugin]
    if promote:
        process([*command, "--digline-promote"], folder)
    return lambda: process(command, folder)


def medians(runs, repeats):
    """Takes turns, so that a busy machine slows all alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [
        Cost(*map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)
    ]


def instant():
    runs = [
        project(PLAIN.format(cases=10_000), plugin=False),
        project(INSTANT.format(cases=10_000), promote=True),
    ]
    plain, ours = medians(runs, 11)
    print(f"10,000 cases: CPU {ours.cpu:.2f} s / {plain.cpu:.2f} s = {ours.cpu / plain.cpu:.2f}")
    print(f"  peak memory {ours.megabytes:.0f} MB, pytest alone {plain.megabytes:.0f} MB")


def scale():
    small, large = medians(
        [project(INSTANT.format(cases=n), promote=True) for n in (10_000, 100_000)], 1
    )
    print(
        f"100,000 / 10,000: CPU {large.cpu:.1f} s / {small.cpu:.1f} s = {large.cpu / small.cpu:.1f}"
    )
    print(
        f"  wall time {large.wall / small.wall:.1f}, memory {large.megabytes / small.megabytes:.1f}"
    )


def answers():
    few, many = medians([project(CALLING.format(cases=n, target=LARGE)) for n in (1000, 2000)], 1)
    print(f"answers of 1 MB: {many.megabytes:.0f} MB for 2,000, {few.megabytes:.0f} MB for 1,000")


def unrelated():
    source = "def test_one(): pass"
    alone, ours = medians([project(source, plugin=False), project(source)], 41)
    print(f"no suite: CPU {ours.cpu:.3f} s / {alone.cpu:.3f} s = {ours.cpu / alone.cpu:.3f}")


def waiting():
    runs = {
        name: project(CALLING.format(cases=500, target=target), promote=True)
        for name, target in {"sync": SYNC, "async": ASYNC}.items()
    }
    # The Python of an environment that has pydantic-evals, to compare with.
    if other := os.environ.get("PYDANTIC_EVALS_PYTHON"):
        script = PYDANTIC_EVALS + "print('loop=nan')"
        runs["pydantic-evals"] = lambda: process([other, "-c", script], SCRATCH.name)
    for name, cost in zip(runs, medians(list(runs.values()), 5), strict=True):
        print(
            f"500 cases of 100 ms, {name}: {cost.loop / 1.6:.2f} × 1.6 s, whole {cost.wall:.2f} s"
        )


def interrupt():
    hangs = HANG.format(parameters="case", first='case.id == "c0"').strip()
    sources = HANG.format(parameters="", first=True), CALLING.format(cases=500, target=hangs)
    seconds = []
    for source in sources:
        folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
        (folder / "test_it.py").write_text(source)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "digline"],
            cwd=folder,
            env=ENVIRONMENT,
            capture_output=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert done.returncode == 2, done.stdout
        seconds.append(time.time() - float((folder / "signalled").read_text()))
    plain, ours = seconds
    print(f"Ctrl-C to exit, 32 calls hung: {ours:.2f} s / {plain:.2f} s = {ours / plain:.1f}")


if __name__ == "__main__":
    PARTS = {
        part.__name__: part for part in (instant, scale, answers, unrelated, waiting, interrupt)
    }
    with (SCRATCH := tempfile.TemporaryDirectory()):
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
