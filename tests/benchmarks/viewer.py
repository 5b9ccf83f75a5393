"""The viewer's pages against the time to parse a run's file. `python tests/benchmarks/viewer.py`

Each page must answer within 5 parses or 300 ms, and weigh under 500 KB. The first projected
comparison is the slowest: it mints the tokens, and projects the baseline, which is then kept.
"""

import html
import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from digline.queries.answers_to_mark import AnswersToMark
from digline.queries.mark_store import MarkStore
from digline.queries.page_data import PageData
from digline.store.workspace import Workspace

SUITE = """
import os, digline
from digline.checks import Contains, Length

def helpful(output):
    return digline.Score(0.9 if "days" in output else 0.4, "It names the time frame, or does not.")

@digline.suite(
    [
        digline.Case(f"case-{{n}}", vars={{"q": f"Where is order {{n}}?"}}, group=f"g{{n % 10}}")
        for n in range({cases})
    ],
    [Contains("Northwind"), Length(maximum=1000), digline.check(helpful, threshold=0.7)],
)
def test_support(case):
    late = "WORSE" in os.environ and case.id.endswith("00")
    text = f"Order {{case.id}} left our warehouse this morning. " * 6
    text += "Sorry." if late else "Allow 3 days. Northwind"
    return digline.Response(text, cost_usd=0.001)
"""
REPEATS, MARKS = 7, 200


def build(folder, cases, runs):
    """A baseline and a run with one case in a hundred worse, both real, older copies and marks."""
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_support.py").write_text(SUITE.format(cases=cases))
    for flags, extra in ((["--digline-promote"], {}), ([], {"WORSE": "1"})):
        command = [sys.executable, "-m", "pytest", "-q", "--tb=no", *flags]
        subprocess.run(command, cwd=folder, env={**os.environ, **extra}, capture_output=True)
    suite_store = Workspace(folder).pick(None)
    latest = suite_store.run_file("latest")
    data = latest.path.read_bytes()
    for number in range(runs - 2):
        key = f"20200101-000000-{number:04x}"
        copy = data.replace(latest.path.stem.encode(), key.encode())
        (suite_store.runs_folder / f"{key}.jsonl").write_bytes(copy)
    data = PageData(suite_store)
    unmarked = AnswersToMark(data, data.run("latest"), "helpful").unmarked({})
    marked = ((answer, at % 4 > 0) for at, answer in itertools.islice(unmarked, MARKS))
    MarkStore(suite_store).put(marked)
    return latest


def milliseconds(action):
    started = time.perf_counter()
    result = action()
    return 1000 * (time.perf_counter() - started), result


def pages(client, file, in_clear):
    """The address of a page of each kind. The comparison is asked for first of all."""
    yield "comparison, first request", "/compare", 1
    links = [
        html.unescape(each) for each in re.findall('href="(/.*?)"', client.get("/compare").text)
    ]

    def link(pattern):
        return next(each for each in links if re.fullmatch(pattern, each))

    keys = sorted((path.stem for path in file.path.parent.iterdir()), reverse=True)
    marking = {"agreement": "/agreement", "mark": "/mark?check=helpful"} if in_clear else {}
    for name, address in {
        "runs": "/",
        "run": link("/run(/[^/]+){3}"),
        "comparison": "/compare",
        "comparison, filtered": "/compare?outcome=unchanged&search=a&page=2",
        "case in a run": link("/run(/[^/]+){4}"),
        "history": link("/case/.*"),
        "suspend": link("/suspend/.*"),
        "two runs": f"/compare?against={keys[1]}",
        f"table of {len(keys[:5])} runs": "/diff?last=5",
        **marking,
    }.items():
        yield name, address, REPEATS


def measure(folder, file, *options):
    """Each request follows a parse of its own, so that both meet the same load."""
    command = [sys.executable, "-m", "digline", "view", "--port=0", "--no-browser", *options]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    missed = 0
    with subprocess.Popen(command, cwd=folder, **streams) as server:
        try:
            origin, _, secret = server.stdout.readline().strip().partition("/?")
            client = httpx2.Client(base_url=origin, trust_env=False, timeout=60)
            client.get(f"/?{secret}")
            for name, address, repeats in pages(client, file, "--allow-mark" in options):
                parses, times = [], []
                for _ in range(repeats):
                    parses.append(milliseconds(lambda: list(file.records()))[0])
                    took, page = milliseconds(lambda address=address: client.get(address))
                    times.append(took)
                parse, took = statistics.median(parses), statistics.median(times)
                size = len(page.raise_for_status().content) / 1000
                within = took < max(5 * parse, 300) and size < 500
                missed += not within
                print(
                    f"  {name:26}{took:5.0f} ms {took / parse:5.1f} parses of {parse:4.0f} ms"
                    f"{size:5.0f} KB{'' if within else '  MISSED'}"
                )
        finally:
            server.kill()
    return missed


def main():
    missed = 0
    for cases, runs in ((1_000, 200), (10_000, 2)):
        folder = Path(tempfile.mkdtemp())
        try:
            file = build(folder, cases, runs)
            for options in (["--allow-mark"], ["--projected"]):
                print(f"{runs} runs of {cases:,} cases", *options)
                missed += measure(folder, file, *options)
        finally:
            shutil.rmtree(folder)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
