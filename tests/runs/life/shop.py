"""The application and the suite of the team whose life is played. It becomes test_support.py.

All that the team edits is in small files beside it.
"""

import json
import os
import signal
import sys
from pathlib import Path

import httpx2

import digline
from digline.checks import Contains, Length, NoWorse
from digline.llm.replay.step import current_step

HERE = Path(__file__).parent
CLIENT = httpx2.Client(base_url=os.environ["OPENAI_BASE_URL"], verify=False, trust_env=False)


def read(name, default=""):
    return path.read_text() if (path := HERE / name).exists() else default


def current_draw():
    return "-".join(map(str, current_step()._replies._draw))


def ask(model, texts, stream=False):
    """Names its draw in a header that replay ignores, and logs each reply that it has had."""
    draw = current_draw()
    body = {"model": model, "messages": [{"role": "user", "content": text} for text in texts]}
    sent = {"json": {**body, "stream": stream}, "headers": {"user-agent": draw}, "timeout": 60}
    reply = CLIENT.post("/chat/completions", **sent)
    with open(os.environ["ANSWERED"], "a") as log:
        log.write(json.dumps([draw, model, *texts]) + "\n")
    if not stream:
        return reply.json()["choices"][0]["message"]["content"]
    events = [json.loads(line[6:]) for line in reply.text.splitlines() if line[6:7] == "{"]
    return "".join(c["delta"].get("content", "") for each in events for c in each["choices"])


def judge(prompt):
    return ask("gpt-4o-mini", [prompt[prompt.index("<input-") :]])


def parse(text, parser):
    if parser == "raising":
        raise ValueError(text)
    edits = {"garbling": ("ready", "r?ady"), "lossy": ("Fact 0", ""), "polite": ("It", "Yes, it")}
    return text.replace(*edits.get(parser, ("", "")))


def case_in(path):
    question = f"{path.read_text()} of {path.name}"
    turns = {"turns": ["Hello", question]} if path.name.startswith("talk") else {}
    return digline.Case(path.name, vars={"question": question}, **turns)


def checks():
    compared = [NoWorse(judge, read("checks/criteria") or None)] if read("checks/judged") else []
    return [Contains("ready"), Length(maximum=int(read("checks/longest"))), *compared]


def die_at_a_write(event, arguments):
    if event in ("os.rename", "os.remove") and ".digline" in str(arguments[0]):
        WRITES.append("recordings" not in str(arguments[0]))
        if sum(WRITES) == int(os.environ["DIE_AT_WRITE"]):
            os.kill(os.getpid(), signal.SIGKILL)


if "DIE_AT_WRITE" in os.environ:
    WRITES = []
    sys.addaudithook(die_at_a_write)


@digline.suite(
    [case_in(path) for path in sorted(HERE.glob("cases/*"))],
    checks(),
    replay=True,
    artifacts=["prompt/tone", "prompt/rules"],
    suspended={path.name: "Later." for path in HERE.glob("suspended/*")},
    **json.loads(read("settings.json")),
)
def test_support(case):
    question = case.message if case.id.startswith("talk") else case.vars["question"]
    texts = [read("prompt/tone"), read("prompt/rules"), read(f"passages/{case.id}"), case.id]
    if case.id.startswith("chain"):  # its first request outlives every edit of the prompt
        texts.append(ask("gpt-4o", [case.id, question]))
    reply = ask("gpt-4o", [*texts, question], stream=case.id.startswith("stream"))
    assert "(draw" not in reply or f"(draw {current_draw()})" in reply, "another draw's reply"
    return parse(reply, read(f"parsers/{case.id}"))
