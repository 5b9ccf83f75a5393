"""Replay may save money, and may not change a verdict."""

import itertools
import json
import random
import time
import zlib

import pytest

SUITE = """
import json, os, pathlib, random
import httpx
import digline
from digline.checks import Contains

APP = json.loads(pathlib.Path("app.json").read_text())
CLIENT = httpx.Client(base_url=os.environ["OPENAI_BASE_URL"], verify=False)

def ask(text):
    messages = [{"role": "system", "content": APP["prompt"]}, {"role": "user", "content": text}]
    body = {"model": "gpt-4o", "messages": messages}
    try:
        reply = CLIENT.post("/chat/completions", json=body, timeout=APP["timeouts"].get(text, 30))
    except httpx.TimeoutException:
        return "Sorry"
    return reply.json()["choices"][0]["message"]["content"]

@digline.check(threshold=APP["threshold"], tolerance=APP["tolerance"])
def full(output):
    return min(len(output) / 30, 1)

@digline.suite(
    [digline.Case(id) for id in APP["passages"]],
    [Contains("Northwind"), full],
    samples=APP["samples"],
    replay=True,
)
def test_support(case):
    questions = [APP["passages"][case.id], case.id][: APP["calls"]]
    text = " ".join(map(ask, questions[:: APP["order"]]))[: APP["longest"]]
    if APP["spoils"] == "at random":
        text = text if random.random() < 0.5 else "Sorry"
    elif APP["spoils"] and APP["spoils"] in text:
        text = "Sorry"
    return text + APP["suffix"] + (f" #{random.randrange(1000, 9999)}" if APP["ticket"] else "")
"""
PLAIN = {
    "prompt": "Be brief.",
    "passages": {"c0": "first", "c1": "second"},
    "timeouts": {},
    "samples": 5,
    "calls": 1,
    "order": 1,
    "threshold": 0.3,
    "tolerance": 0,
    "longest": 99,
    "spoils": None,
    "suffix": "",
    "ticket": False,
}
#: Each takes an application and a source of chance, and gives the settings that it changes.
EDITS = {
    "prompt": lambda app, chance: {"prompt": f"Be kind, {chance.randrange(99)}."},
    "passage": lambda app, chance: {"passages": app["passages"] | {"c1": str(chance.random())}},
    "parser": lambda app, chance: {"longest": chance.choice([6, 16, 28])},
    "full stop": lambda app, chance: {"suffix": "."},
    "check": lambda app, chance: {"threshold": chance.choice([0.6, 1])},
    "time-out": lambda app, chance: {"timeouts": {"slow": 0.01}},
    "order": lambda app, chance: {"order": -1, "longest": 20},
}


def one_reply_a_request(asked):
    if "slow" in asked.text:
        time.sleep(0.05)
    replies = ("Northwind helps you", "Northwind", "Please ask the staff at Northwind", "No idea")
    return replies[zlib.crc32(asked.text.encode()) % len(replies)]


@pytest.fixture
def run(project, model):
    """Runs an application. It gives the exit code, each case's outcome, and the paid calls."""
    project.write("test_support.py", SUITE)

    def run(app, *flags):
        project.write("app.json", json.dumps(app))
        run.result = project.pytest(*flags)
        cases = project.suite_store().run("latest").cases.values()
        outcomes = {case.id: [verdict.outcome for verdict in case.verdicts] for case in cases}
        return int(run.result.ret), outcomes, len(model.requests())

    return run


@pytest.mark.parametrize("seed", range(len(EDITS)))
def test_on_a_deterministic_model_the_replayed_verdict_is_the_live_one(run, model, seed):
    chance, model.answer = random.Random(seed), one_reply_a_request
    edits = [list(EDITS)[seed], chance.choice([name for name in EDITS if name != "time-out"])]
    passages = {f"c{n}": str(chance.random()) for n in range(2)}
    app = PLAIN | {
        "passages": passages | ({"c0": "slow"} if "time-out" in edits else {}),
        "samples": 1 if "time-out" in edits else chance.choice([1, 3, 3]),
        "calls": 2 if "order" in edits else chance.choice([1, 2]),
        "tolerance": chance.choice([0, 0.2]),
        "ticket": chance.random() < 0.3,
    }
    assert run(app, "--digline-promote", *chance.choice([[], ["--digline-samples=6"]]))[0] == 0
    for name in edits:
        app |= EDITS[name](app, chance)
    *replayed, paid = run(app)
    *live, paid_live = run(app, "--digline-live")
    assert (replayed, paid <= paid_live) == (live, True), edits


def in_turn(*replies):
    turns = itertools.cycle(replies)
    return lambda asked: next(turns)


@pytest.mark.parametrize("flags", [(), ("--digline-concurrency=4",)])
def test_a_bug_after_the_model_is_red_on_the_same_replies_at_no_cost(run, model, flags):
    model.answer = in_turn(*["Hello from Northwind"] * 3, *["Howdy from Northwind"] * 2)
    run(PLAIN, "--digline-promote")
    code, outcomes, paid = run(PLAIN | {"spoils": "Howdy"}, *flags)
    assert (code, outcomes["c0"], paid) == (1, ["worse", "worse"], 0)
    run.result.stdout.fnmatch_lines(["  contains*5/5 → 3/5*", "*same replies*"])


def test_the_same_bug_is_red_after_a_green_change_was_promoted(run, model, project):
    model.answer = in_turn(*["Hello from Northwind"] * 3, *["Howdy from Northwind"] * 2)
    run(PLAIN, "--digline-promote")
    before = project.suite_store().baseline_path.read_bytes()
    reworded = PLAIN | {"prompt": "Be kind."}
    assert run(reworded, "--digline-promote")[::2] == (0, 10)
    assert project.suite_store().baseline_path.read_bytes() == before
    assert run(reworded | {"spoils": "Howdy"})[::2] == (1, 0)


def test_where_repeats_vary_new_draws_decide(run, model, project):
    run(PLAIN, "--digline-promote")
    random.seed(1)
    _, _, paid = run(PLAIN | {"spoils": "at random"})
    verdicts = [case.verdicts[0] for case in project.suite_store().run("latest").cases.values()]
    assert (paid > 0, [each.repeated_fall for each in verdicts]) == (True, [None, None])


@pytest.mark.parametrize("flags", [(), ("--digline-quick",)])
def test_a_ticket_number_and_a_deep_baseline_leave_an_application_green_and_free(run, model, flags):
    model.answer = in_turn(*["No word of that shop, sorry to say"] * 3, *["Northwind" * 4] * 17)
    app = PLAIN | {"ticket": True}
    run(app, "--digline-promote", "--digline-samples=20")
    assert run(app | {"suffix": "."}, *flags)[::2] == (0, 0)
