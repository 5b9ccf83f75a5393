"""What digline adds to pytest, as ratios within one run. `python -m tests.benchmarks.overhead`

Name parts to run only those: instant, instructions, scale, answers, unrelated, waiting, interrupt.
"""

import math
import os
import re
import shutil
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
    answers="{answers}",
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
SMALL = 'def test_suite(case):\n    return "ok"'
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

def pytest_unconfigure():
    print(open("/proc/self/status").read())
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
    red: bool


class Child:
    """A process that is being measured."""

    def __init__(self, command, folder, may_be_red=False):
        self.started, self.may_be_red = time.perf_counter(), may_be_red
        self.log = Path(tempfile.mkdtemp(), "output")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=log)

    def signal(self, number):
        os.kill(self.process.pid, number)  # `send_signal` would reap it, and lose its usage

    def cost(self, flags=0):
        """Waits for its end. With `os.WNOHANG` it gives None instead."""
        ended, status, usage = os.wait4(self.process.pid, flags)
        if not ended:
            return None
        wall, output = time.perf_counter() - self.started, self.log.read_text()
        shutil.rmtree(self.log.parent)
        self.process.returncode = code = os.waitstatus_to_exitcode(status)
        assert code == 0 or (code == 1 and self.may_be_red), output[-2000:]
        loop = float(re.search(r"loop=(\S+)", output)[1])
        # `ru_maxrss` would be at least this process's own size, which a child is born with.
        peak = re.search(r"VmHWM:\s*(\d+) kB", output)
        megabytes = int(peak[1]) / 1024 if peak else math.nan
        return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes, loop, code == 1)


def process(command, folder, may_be_red=False):
    return Child(command, folder, may_be_red).cost()


def project(source, *, plugins=("digline",), promote=False):
    """Returns a function that starts pytest on a project made of `source`."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    (folder / "pytest.ini").write_text("")
    (folder / "conftest.py").write_text(LOOP_TIMER)
    (folder / "test_it.py").write_text(source)
    # Naming a plugin makes pytest scan the entry points, as it does by default. So all name one.
    (folder / "nothing.py").write_text("")
    command = [sys.executable, "-m", "pytest", "-q", *(f"-p{p}" for p in plugins or ["nothing"])]
    if promote:
        process([*command, "--digline-promote"], folder)
    return lambda *wrapper: Child([*wrapper, *command], folder)


def medians(runs, repeats):
    """Takes turns, so that a busy machine slows all alike."""
    return medians_of([[start().cost() for start in runs] for _ in range(repeats)])


def in_slices(runs):
    """One process of each, on one core, a tenth of a second at a time.

    A virtual machine's speed changes by a third from one second to the next, so whole processes
    that take turns do not meet the same machine.
    """
    children, costs = [], {}
    for start in runs:
        children.append(child := start())
        child.signal(signal.SIGSTOP)
        os.sched_setaffinity(child.process.pid, {max(os.sched_getaffinity(0))})
    while left := [child for child in children if child not in costs]:
        for child in left:
            child.signal(signal.SIGCONT)
            time.sleep(0.1)
            child.signal(signal.SIGSTOP)
            if cost := child.cost(os.WNOHANG):
                costs[child] = cost
    return [costs[child] for child in children]


def medians_of(rounds):
    return [
        Cost(*map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)
    ]


def instant_suite(cases=10_000, answers="repository"):
    return project(INSTANT.format(cases=cases, answers=answers), promote=True)


def instant_pair():
    return project(PLAIN.format(cases=10_000), plugins=()), instant_suite()


def instant():
    runs = [*instant_pair(), instant_suite(answers="local")]
    rounds = [in_slices(runs) for _ in range(9)]
    plain, *suites = medians_of(rounds)
    for place, (name, ours) in enumerate(zip(["shared", "local"], suites, strict=True), 1):
        least, *_, most = ratios = sorted(each[place].cpu / each[0].cpu for each in rounds)
        ratio = f"{statistics.median(ratios):.2f} ({least:.2f} to {most:.2f})"
        print(f"10,000 cases, {name}: CPU {ours.cpu:.2f} s and {plain.cpu:.2f} s, ratio {ratio}")
        print(f"  peak memory {ours.megabytes:.0f} MB, pytest alone {plain.megabytes:.0f} MB")


def instructions():
    """The same work as `instant`, in a measure that a busy machine does not move."""
    if not shutil.which("valgrind"):
        return print("instructions: install valgrind to count them")
    counts, out = [], Path(SCRATCH.name, "cachegrind.out")
    for run in instant_pair():
        run().cost()  # caches the bytecode
        options = "-q", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={out}"
        run("valgrind", *options).cost()
        counts.append(int(re.search(r"^summary: (\d+)", out.read_text(), re.MULTILINE)[1]) / 1e9)
    plain, ours = counts
    print(f"10,000 cases: instructions {ours:.1f} G / {plain:.1f} G = {ours / plain:.2f}")


def scale():
    small, large = medians([instant_suite(n, "local") for n in (10_000, 100_000)], 3)
    print(
        f"100,000 / 10,000: CPU {large.cpu:.1f} s / {small.cpu:.1f} s = {large.cpu / small.cpu:.1f}"
    )
    print(
        f"  wall time {large.wall / small.wall:.1f}, memory {large.megabytes / small.megabytes:.1f}"
    )


def answers():
    """The peak holds the answers that are under way, and at 32 at a time their number varies."""
    for name, target, at_once in ("1 MB", LARGE, 32), ("1 MB", LARGE, 1), ("2 bytes", SMALL, 1):
        source = CALLING.replace("concurrency=32", f"concurrency={at_once}")
        runs = [project(source.format(cases=n, target=target)) for n in (1000, 2000)]
        few, many = (f"{cost.megabytes:.0f} MB" for cost in medians(runs, 3))
        print(f"answers of {name}, {at_once} at a time: {few} for 1,000, {many} for 2,000")


def unrelated():
    source = "def test_one(): pass"
    runs = [project(source, plugins=names) for names in ((), ["digline"], ["anyio"])]
    alone, *others = medians(runs, 101)
    for name, cost in zip(["digline", "anyio"], others, strict=True):
        ratio = cost.cpu / alone.cpu
        print(f"no suite, {name}'s plugin: CPU {cost.cpu:.3f} s / {alone.cpu:.3f} s = {ratio:.2f}")


def waiting():
    runs = {
        name: project(CALLING.format(cases=500, target=target), promote=True)
        for name, target in {"sync": SYNC, "async": ASYNC}.items()
    }
    # The Python of an environment that has pydantic-evals, to compare with.
    if other := os.environ.get("PYDANTIC_EVALS_PYTHON"):
        script = PYDANTIC_EVALS + "print('loop=nan')"
        runs["pydantic-evals"] = lambda: Child([other, "-c", script], SCRATCH.name)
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
    EVERY = instant, instructions, scale, answers, unrelated, waiting, interrupt
    PARTS = {part.__name__: part for part in EVERY}
    with (SCRATCH := tempfile.TemporaryDirectory()):
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
