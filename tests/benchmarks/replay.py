"""What seeing and replaying model calls cost and save. `python -m tests.benchmarks.replay`

Name parts to run only those: seeing, speed, storage, team, red_case, memory,
 pull_requests, steadiness.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.overhead import LOOP_TIMER, process
from tests.support.model_server import ModelServer

SUITE = """
import json, pathlib, random
import openai
import digline
from digline.checks import Contains

DATA = json.loads(pathlib.Path("app.json").read_text())
OPENAI = openai.OpenAI()

def chat(question, **more):
    messages = [{{"role": "system", "content": DATA["system"]}}]
    messages.append({{"role": "user", "content": question}})
    reply = OPENAI.chat.completions.create(model="gpt-4o", messages=messages, **more)
    if more:
        return "".join(c.choices[0].delta.content or "" for c in reply if c.choices)
    return reply.choices[0].message.content

def agent(question):
    messages = [{{"role": "system", "content": DATA["system"]}}]
    for step in range(50):
        result = random.Random(question + str(step)).randbytes(2000).hex()
        messages.append({{"role": "user", "content": result}})
        reply = OPENAI.chat.completions.create(model="gpt-4o", messages=messages)
        messages.append({{"role": "assistant", "content": reply.id}})
    return reply.choices[0].message.content

def responses(question):
    sent = {{"instructions": DATA["system"], "input": question}}
    with OPENAI.responses.stream(model="gpt-4o", **sent) as events:
        return events.get_final_response().output_text

def messages(question):
    sent = {{"system": DATA["system"], "messages": [{{"role": "user", "content": question}}]}}
    import anthropic
    client = anthropic.Anthropic().messages
    with client.stream(model="claude-haiku-4-5", max_tokens=999, **sent) as events:
        return events.get_final_text()

CASES = [digline.Case(f"c{{n}}") for n in range({cases})]

@digline.suite(CASES, [Contains("Northwind")], {settings})
def test_suite(case):
    question = DATA["passages"].get(case.id, "") + " Question " + case.id
    return {body}
"""
REPLAY = "replay=True, answers='repository', concurrency=8"
SAY_MEMORY = "print('loop=0', open('/proc/self/status').read())"
SCRATCH = tempfile.TemporaryDirectory()


def prose(seed, words):
    draw = random.Random(seed)
    return " ".join(f"w{draw.randrange(999)}{draw.choice(['', '', '', '.'])}" for _ in range(words))


class Project:
    """An application on the SDKs, and its suite, in a folder of their own."""

    def __init__(self, server, cases, settings, body="chat(question)", system="Be brief."):
        self.server = server
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
        (self.folder / "pytest.ini").write_text("")
        (self.folder / "conftest.py").write_text(LOOP_TIMER)
        source = SUITE.format(cases=cases, settings=settings, body=body)
        environment = f"import os; os.environ.update({server.environment!r})\n"
        (self.folder / "test_it.py").write_text(environment + source)
        self.change(system, {})

    def change(self, system, passages):
        (self.folder / "app.json").write_text(json.dumps({"system": system, "passages": passages}))

    def pytest(self, *options, may_be_red=False):
        """Run it as from a fresh clone, which has no local run and no recordings."""
        for folder in ("runs", "recordings"):
            shutil.rmtree(self.folder / ".digline/default" / folder, ignore_errors=True)
        return self.again(*options, may_be_red=may_be_red)

    def again(self, *options, may_be_red=False):
        command = [sys.executable, "-m", "pytest", "-q", "-pdigline", *options]
        return process(command, self.folder, may_be_red)

    def stored(self, folder):
        files = (self.folder / ".digline/default" / folder).rglob("*")
        return sum(file.stat().st_size for file in files if file.is_file())


def seeing(server):
    """One sample at a time through the engine to the run's file, seen and unseen in turns."""
    import openai

    from digline import Case
    from digline.checks import Contains
    from digline.core.gate.case import Gate
    from digline.core.records.documents import Sample
    from digline.core.records.verdicts import Tally
    from digline.engine.execution.alarm import Alarm
    from digline.engine.inline import Inline
    from digline.engine.sampler import Sampler
    from digline.store.run_files.run_file import RunWriter
    from digline.suites.suite import Suite

    os.environ.update(server.environment)
    create, path = openai.OpenAI().chat.completions.create, Path(SCRATCH.name, "run.jsonl")
    path.touch()
    writer, tally = RunWriter(path), Tally()

    def store(record):
        if isinstance(record, Sample):
            tally.add(record)
        writer.append(record)

    def cpu(target, sees):
        suite = Suite([Case("a")], [Contains("Northwind")], name="s", see_model_calls=sees)
        sampler = Sampler(suite, Gate(suite.rules, None), store, 1)
        engine, started = Inline(sampler, Alarm(), 60), time.thread_time()
        for _ in range(10):
            engine.run_one(sampler.begin("a", target)[1][0], None)
        return time.thread_time() - started

    for name, system, stream in (
        ("a short prompt", "Be brief.", False),
        ("a prompt of 20 KB", prose(0, 4000), False),
        ("a stream of 100 pieces", "Be brief.", True),
    ):
        server.answer = lambda asked: f"{prose(1, 99)} Northwind"

        def target(case, system=system, stream=stream):
            question = {"role": "user", "content": f"Question {time.time_ns()}"}
            messages = [{"role": "system", "content": system}, question]
            reply = create(model="gpt-4o", messages=messages, stream=stream)
            if stream:
                return "".join(c.choices[0].delta.content or "" for c in reply if c.choices)
            return reply.choices[0].message.content

        cpu(target, True)
        rounds = [
            (cpu(lambda case: "Northwind", False), cpu(target, False), cpu(target, True))
            for _ in range(20 if stream else 100)
        ]
        no_call, unseen, seen = map(sum, zip(*rounds, strict=True))
        call = (unseen - no_call) / len(rounds) / 10
        print(f"seeing, {name}: +{(seen - unseen) / (unseen - no_call):.0%} of {call * 1e3:.2f} ms")


def speed(server):
    project = Project(server, 500, REPLAY, "chat(chat(question) + question)")
    server.delay = 0.5
    live = project.pytest("--digline-promote")
    paid = len(server.requests())
    replayed = project.pytest()
    print(
        f"500 two-call cases: {paid} requests in {live.wall:.1f} s live, {len(server.requests())} "
        f"in {replayed.wall:.1f} s replayed, {live.wall / replayed.wall:.1f} times faster"
    )


def storage(server):
    system, cases = prose("system", 4000), 50
    for body in (
        "chat(question)",
        "chat(question, stream=True)",
        "messages(question)",
        "responses(question)",
    ):
        said = []

        def answer(asked, said=said):
            said.append(text := f"{prose(asked.text[-60:], 300)} Northwind")
            return text

        server.answer = answer
        project = Project(server, cases, REPLAY, body, system)
        project.pytest("--digline-promote")
        text = len(system) + sum(map(len, said))
        pack, beyond = project.stored("answers") / cases, (project.stored("runs") - text) / cases
        print(
            f"{body}: {pack:,.0f} bytes a promoted case, {beyond:,.0f} beyond the text in the run"
        )


def team(server):
    """100 cases at 5 samples, a prompt of 6 kB and three calls a sample, and a green edit of it."""
    server.answer = lambda asked: f"{prose(time.time_ns(), 12)} Northwind"
    system, body = prose("system", 1200), "chat(chat(chat(question) + question) + question)"
    project = Project(server, 100, f"{REPLAY}, samples=5", body, system)
    project.pytest("--digline-promote")
    store = project.folder / ".digline/default"

    def committed():
        return {file: file.read_bytes() for file in store.glob("[ab]*/**/*") if file.is_file()}

    before = committed()
    project.change(f"Be kind. {system}", {})
    server.requests()
    project.pytest()
    paid, size = len(server.requests()), project.stored("")
    project.again()
    added = project.stored("") - size
    print(f"an edit pays {paid} calls, and the next run {len(server.requests())}")
    print(f"a wholly replayed run adds {added / 1e6:.2f} MB")
    project.again("--digline-promote", "--digline-run=latest")
    new = {file: data for file, data in committed().items() if before.get(file) != data}
    read = sum("promoted" not in file.parts for file in new)
    size = sum(map(len, new.values()))
    print(f"promoting it writes {size / 1e6:.2f} MB, and changes {read} files that people read")


def red_case(server):
    """An agent's 50 calls, each with one more result of 4 kB, that go red at 5 samples."""
    server.answer = lambda asked: "No idea" if "Be curt" in asked.text[:99] else "Northwind"
    project = Project(server, 1, "replay=True, answers='repository', samples=5", "agent(question)")
    project.pytest("--digline-promote")
    project.change("Be curt.", {})
    server.requests()
    red = project.pytest(may_be_red=True)
    server.requests()
    again = project.again(may_be_red=True)
    print(f"a red case of 50 calls: {red.megabytes:.0f} MB to run, {again.megabytes:.0f} to replay")
    for arguments in (["show", "--case=c0"], ["compare"], ["report", "-o", "report.html"]):
        script = f"from digline import cli; cli.execute({arguments}); {SAY_MEMORY}"
        shown = process([sys.executable, "-c", script], project.folder)
        print(f"digline {arguments[0]}: {shown.megabytes:.0f} MB")


def memory(server):
    server.answer = lambda asked: f"Northwind {asked.text[-40:]} {'word ' * 40_000}"
    for cases in (125, 500):
        project = Project(server, cases, REPLAY, "chat(question)[:50]")
        live, replayed = project.pytest("--digline-promote"), project.pytest()
        print(
            f"{cases * 0.2:.0f} MB of replies: peak {live.megabytes:.0f} MB "
            f"to record and promote, {replayed.megabytes:.0f} MB to replay"
        )


def flaky(server):
    """A fifth of the cases pass four times in five."""
    draw = random.Random(0)

    def answer(asked):
        unsteady = int(re.search(r"Question c(\d+)", asked.text)[1]) % 5 == 0
        return "No idea" if unsteady and draw.random() < 0.2 else "Northwind"

    server.answer = answer


def pull_requests(server):
    """Each is gated in a fresh clone. One that changed a request is then promoted from that run."""
    flaky(server)
    cases, draw = 100, random.Random(1)
    project = Project(server, cases, f"{REPLAY}, samples=5")
    project.pytest("--digline-promote")
    server.requests()
    kinds = ["prompt"] * 2 + ["passages"] * 3 + ["other"] * 15
    draw.shuffle(kinds)
    system, passages, alarms = "Be brief.", {}, 0
    for number, kind in enumerate(kinds):
        if kind == "prompt":
            system = f"Be brief, in version {number}."
        elif kind == "passages":
            passages |= {f"c{n}": f"Passage {number}." for n in draw.sample(range(cases), 5)}
        project.change(system, passages)
        alarms += project.pytest(may_be_red=kind != "other").red  # a live run can be unlucky
        if kind != "other":
            command = [sys.executable, "-m", "pytest", "-q", "-pdigline", "--digline-promote"]
            process([*command, "--digline-run=latest"], project.folder)
    paid = len(server.requests()) / 20 / cases
    print(f"20 pull requests: {paid:.2f} paid samples a case, {alarms} red")


def steadiness(server):
    """200 runs of an unchanged application, in one process, with the model's server down."""
    flaky(server)
    project = Project(server, 20, f"{REPLAY}, samples=5")
    project.pytest("--digline-promote")
    server.stop()
    script = """
import pytest, shutil
failed = 0
for _ in range(200):
    shutil.rmtree(".digline/default/runs", ignore_errors=True)
    shutil.rmtree(".digline/default/recordings", ignore_errors=True)
    failed += pytest.main(["-q", "-pdigline", "--digline-ci"]) != 0
print(f"{failed} of 200 unchanged runs failed")
"""
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=project.folder, env=environment, capture_output=True)
    print(done.stdout.decode().splitlines()[-1])


if __name__ == "__main__":
    parts = (seeing, speed, storage, team, red_case, memory, pull_requests, steadiness)
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part(ModelServer())
