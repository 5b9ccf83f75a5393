"""What a released digline stored, this one opens. `.ci/upgrade` runs it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import anthropic  # noqa: F401
import openai  # noqa: F401
import pytest

from digline.core.records.documents import FORMAT
from digline.store.workspace import Workspace
from tests.support.model_server import ModelServer, Tool
from tests.support.repositories import git

RELEASED = Path(os.environ["RELEASED"])
OLD, NEW = RELEASED / ".venv/bin", Path(sys.executable).parent
needs_replay = pytest.mark.skipif(
    not (RELEASED / "docs/replay.md").exists(), reason="this release had no replay"
)
CASES = "id,question,expected\nrefund,When?,10 days\nparcel,Where?,refunds\n"
PROMPTS = """
[suite]
cases = "cases.csv"
samples = 3

[target]
type = "provider"
provider = "anthropic/claude-haiku-4-5"
prompt_file = "prompt.txt"

[[assertions]]
type = "contains"

[[assertions]]
type = "cost_budget"
max_usd = 0.01

[[assertions]]
type = "llm_rubric"
rubric = "Polite."
judge = "openai/gpt-4o-mini"
threshold = 0.5
"""
CLIENTS = """
import digline, openai, pytest
from digline.checks import Contains, Length, Regex

@pytest.fixture(scope="module", params=["gpt-4o", "gpt-4o-mini"])
def model(request):
    return request.param

def shorter_than(limit):
    def short(output):
        return len(output) < limit
    return short

CHECKS = [Contains(), Regex("[0-9]+ days"), Length(maximum=99), shorter_than(80)]

@digline.suite("cases.csv", CHECKS, concurrency=2)
async def test_support(case, model):
    messages = [{"role": "user", "content": f"{case.vars['question']} Quote the policy."}]
    async with openai.AsyncOpenAI() as client:
        reply = await client.chat.completions.create(model=model, messages=messages)
    return reply.choices[0].message.content
"""
#: Sampled suites that replay, one for each way of asking a model that the release could see.
REPLAYING = """
import os, pathlib
import anthropic, digline, openai
from digline import Case, Turn
from digline.checks import Contains, CostBudget, LatencyBudget, LlmRubric, ToolsCalled

PROMPT = pathlib.Path("prompt.txt").read_text()
OPENAI, ANTHROPIC = openai.OpenAI(), anthropic.Anthropic()
CHECKS = [Contains(), CostBudget(1), LatencyBudget(60_000)]
SETTINGS = {"samples": 5, "replay": True, "answers": ANSWERS, "artifacts": "prompt.txt"}
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
TALKS = [
    Case("refund", turns=["Hello", Turn("When?", checks=[Contains("refunds")])], expected="days"),
    Case("parcel", goal="Find it.", user="openai/gpt-4o-mini", max_turns=2, expected="days"),
]

def parse(text):
    return "Garbled." if os.environ.get("BROKEN_PARSER") else text

def asking(case):
    return [{"role": "user", "content": PROMPT.format(**case.vars)}]

def chat(messages, **more):
    return OPENAI.chat.completions.create(model="gpt-4o", messages=messages, **more)

@digline.suite("cases.csv", [*CHECKS, ToolsCalled(["look_up"])], concurrency=2, **SETTINGS)
def test_tools(case):
    OPENAI.embeddings.create(model="text-embedding-3-small", input=case.id)
    [call] = chat(asking(case), tools=TOOLS).choices[0].message.tool_calls
    asked = {"role": "assistant", "tool_calls": [call.model_dump()]}
    found = {"role": "tool", "tool_call_id": call.id, "content": "Order 7."}
    return parse(chat([*asking(case), asked, found], tools=TOOLS).choices[0].message.content)

@digline.suite("cases.csv", CHECKS, **SETTINGS)
def test_streams(case):
    chunks = chat(asking(case), stream=True, stream_options={"include_usage": True})
    said = ["".join(c.choices[0].delta.content or "" for c in chunks if c.choices)]
    events = OPENAI.responses.create(model="gpt-4o", input=asking(case), stream=True)
    said += ["".join(e.delta for e in events if e.type == "response.output_text.delta")]
    request = {"model": "claude-haiku-4-5", "max_tokens": 99, "messages": asking(case)}
    with ANTHROPIC.messages.stream(**request) as stream:
        return parse(" ".join([*said, stream.get_final_text()]))

@digline.suite("cases.csv", CHECKS, **SETTINGS | {"samples": 1})
def test_twice(case):
    request = {"model": "gpt-4o", "input": asking(case), "prompt_cache_key": "shop", "user": "u"}
    return parse(" ".join(OPENAI.responses.create(**request).output_text for _ in range(2)))

POLITE = LlmRubric("Polite.", "openai/gpt-4o-mini", threshold=0.5)

@digline.suite(TALKS, [Contains(), POLITE], **SETTINGS)
def test_talks(case):
    reply = chat([{"role": "system", "content": PROMPT}, *case.messages])
    return parse(reply.choices[0].message.content)
"""
CHAINED = """
import digline, openai
from digline.checks import Contains

@digline.suite("cases.csv", [Contains()], replay=True, answers="repository")
def test_chain(case):
    ask = openai.OpenAI().responses.create
    first = ask(model="gpt-4o", input=case.id)
    return ask(model="gpt-4o", input="Quote the policy.", previous_response_id=first.id).output_text
"""
#: Each project, with the file and the edit that make an answer worse.
BREAKS = {
    "quickstart": ("bot.py", "within 10 days", "soon"),
    "http_app": ("app.py", "within 10 days", "soon"),
    "rag": ("rag.py", "passage)), passage", 'passage)) + " Ask Bo.", passage'),
    "agent": ("agent.py", "DAYS = 30", "DAYS = 300"),
    "triage": ("test_triage.py", '"no" if fault', '"no" if case.id == "spam"'),
    "prompts": ("prompt.txt", "Quote the policy.", ""),
    "clients": ("test_clients.py", "Quote the policy.", ""),
}


@pytest.fixture
def server(monkeypatch):
    def answer(asked):
        if "json_schema" in asked.text:
            return '{"reason": "Polite.", "score": 0.9}'
        if "look_up" in asked.text and not asked.has_tool_result:
            return Tool("look_up", {"order": 7})
        return "Our refunds take 10 days." if "policy" in asked.text else "Soon."

    server = ModelServer()
    server.answer = answer
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


class Checkout:
    """A project's folder, in which either version is run.

    :param project: Runs this version's pytest in this process, which spares importing the SDKs.
    """

    def __init__(self, path, server, project=None):
        self.path, self._server, self._project = path, server, project

    def run(self, version, program, *arguments, status=0):
        if self._project and (version, program) == (NEW, "pytest"):
            with contextlib.chdir(self.path):
                result = self._project.pytest(*arguments)
            assert result.ret == status, result.stdout.str() + result.stderr.str()
            return result.stdout.str()
        command = [version / program, *arguments]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True)
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def pays(self, version, *arguments, status=0):
        """The requests that reach the model in one pytest run."""
        self._server.requests()
        self.run(version, "pytest", *arguments, status=status)
        return [asked.text for asked in self._server.requests()]

    def commit(self):
        git(self.path, "add", "-A")
        git(self.path, "commit", "-qm", "Approve")

    def clone(self, name):
        git(self.path, "clone", "-q", ".", f"../{name}")
        return Checkout(self.path.with_name(name), self._server, self._project)

    def changes(self):
        return git(self.path, "status", "--porcelain", ".digline").stdout

    def baselines(self):
        """Each suite's format, and the scores of each of its cases."""
        store = Workspace(self.path)
        names = sorted(path.stem for path in self.path.glob(".digline/*/baselines/*.jsonl"))
        runs = [store.pick(name).baseline().run for name in names]
        scores = [
            {id: [(v.check, v.scores) for v in case.verdicts] for id, case in run.cases.items()}
            for run in runs
        ]
        return {run.header.format for run in runs}, scores


def write_project(name, folder):
    frozen = Path(__file__).parent / "store/format1"
    files = {
        "triage": {"test_triage.py": (frozen / "triage.py").read_text(), "policy.txt": "Be kind."},
        "prompts": {"prompts.digline.toml": PROMPTS, "prompt.txt": "{question} Quote the policy."},
        "clients": {"test_clients.py": CLIENTS},
    }
    if name not in files:
        example, stored = RELEASED / "docs/examples" / name, shutil.ignore_patterns(".digline")
        return shutil.copytree(example, folder, ignore=stored, dirs_exist_ok=True)
    for file, text in {"pytest.ini": "", "cases.csv": CASES, **files[name]}.items():
        (folder / file).write_text(text)


def holds(new, old):
    """Whether `new` has all that `old` has. Replies may gain fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", BREAKS)
def test_a_released_project_carries_on(name, tmp_path, server):
    run = Checkout(tmp_path, server).run

    def read(folder, *arguments, status=0):
        return json.loads(run(folder, "digline", *arguments, "--json", status=status))

    write_project(name, tmp_path)
    git(tmp_path, "init", "-q")
    file, good, bad = BREAKS[name]
    sound = (tmp_path / file).read_text()
    run(OLD, "pytest", "--digline-promote")
    (tmp_path / file).write_text(sound.replace(good, bad))
    run(OLD, "pytest", status=1)
    (tmp_path / file).write_text(sound)
    git(tmp_path, "add", "-A")
    git(tmp_path, "commit", "-qm", "Approve")

    baseline = min(tmp_path.glob(".digline/*/baselines/*.jsonl"))
    suite = "--suite", json.loads(baseline.read_text().splitlines()[0])["suite"]
    worse = max((baseline.parents[1] / "runs" / baseline.stem).iterdir(), key=os.path.getmtime).stem
    questions = [("show", "--baseline", *suite), ("show", "--run", worse, *suite)]
    before = [read(OLD, *question) for question in questions]
    compared = read(OLD, "compare", "--run", worse, *suite, status=1)
    (tmp_path / "reference").write_text(run(OLD, "digline", "export", *suite))
    (tmp_path / "worse").write_text(run(OLD, "digline", "export", "--run", worse, *suite))

    for migrated in (False, True):
        if migrated:  # a promotion may also approve settings that the release could not see
            before[0] = {key: before[0][key] for key in ("cases", "checks", "aggregates")}
        assert (f'"format":{FORMAT}' in baseline.read_text()) == migrated
        run(NEW, "pytest", "--digline-ci")
        (tmp_path / "now").write_text(run(NEW, "digline", "export", "--run", "latest", *suite))
        run(NEW, "digline", "compare", "now", "--against", "reference")
        run(NEW, "digline", "compare", "worse", "--against", "reference", status=1)
        assert holds([read(NEW, *question) for question in questions], before)
        now = read(NEW, "compare", "--run", worse, *suite, status=1)
        assert now["verdict"] == compared["verdict"] and holds(now["counts"], compared["counts"])
        (tmp_path / file).write_text(sound.replace(good, bad))
        assert re.search(r"\n +[-+] ", run(NEW, "pytest", status=1)), "a diff with the approved"
        (tmp_path / file).write_text(sound)
        run(NEW, "pytest", "--digline-promote")


@pytest.mark.parametrize("name", ["quickstart", "prompts", "clients"])
def test_a_fresh_clone_is_green_and_pays_no_more_than_the_release(name, tmp_path, server):
    (home := Checkout(tmp_path / "home", server)).path.mkdir()
    write_project(name, home.path)
    git(home.path, "init", "-q")
    home.run(OLD, "pytest", "--digline-promote")
    home.commit()
    old, new = home.clone("old"), home.clone("new")
    assert len(new.pays(NEW, "--digline-ci")) == len(old.pays(OLD, "--digline-ci"))
    assert not new.changes()


@needs_replay
@pytest.mark.parametrize("answers", ["local", "repository", "keyed repository", "url"])
def test_a_project_that_replayed_stays_free(answers, tmp_path, server, project, monkeypatch):
    if "keyed" in answers:
        monkeypatch.setenv("DIGLINE_KEY", "a key that is made up for this test")
    bucket, shared = tmp_path / "bucket", answers != "local"
    place = bucket.as_uri() if answers == "url" else answers.split()[-1]
    (home := Checkout(tmp_path / "home", server, project)).path.mkdir()
    write_project("prompts", home.path)
    settings = f'samples = 5\nreplay = true\nanswers = "{place}"'
    (home.path / "prompts.digline.toml").write_text(PROMPTS.replace("samples = 3", settings))
    (home.path / "test_shop.py").write_text(REPLAYING.replace("ANSWERS", repr(place)))
    (home.path / ".gitignore").write_text("__pycache__\n")
    prompt = home.path / "prompt.txt"
    approved = prompt.read_text() + " Be kind to all." * 100  # long texts are stored apart
    deep = "--digline-samples=8", "-k", "refund and not twice"

    git(home.path, "init", "-q")
    prompt.write_text(approved)
    assert home.pays(OLD, "--digline-promote")
    assert home.pays(OLD, "--digline-promote", *deep)
    home.commit()
    prompt.write_text(approved + " Be brief.")
    assert home.pays(OLD), "a green change that nobody promoted"
    _, scores = home.baselines()
    in_bucket = set(bucket.rglob("*"))

    assert not home.pays(NEW, "--digline-ci")
    prompt.write_text(approved)
    for checkout in [home, home.clone("fresh")] if shared else [home]:
        for flags in (), ("--digline-quick",), deep:
            assert not checkout.pays(NEW, "--digline-ci", *flags)
        with monkeypatch.context() as broken:
            broken.setenv("BROKEN_PARSER", "1")
            said = checkout.run(NEW, "pytest", "test_shop.py", status=1)
            assert len(set(re.findall(r"^(\w+\[\w+\]) got worse", said, re.M))) == 8, said
            assert len(re.findall(r"^  - .*refunds take 10 days", said, re.M)) >= 8, said
        assert not checkout.changes(), "runs leave nothing for git to take up"
    assert set(bucket.rglob("*")) == in_bucket, "an upgrade sends nothing anywhere"

    # Some cases first, and where the release's runs are not at hand.
    migrating = home.clone("migrating") if shared else home
    for number, selection in enumerate([("-k", "parcel"), ()]):
        assert not migrating.pays(NEW, "--digline-promote", *selection)
        assert migrating.baselines() == ({FORMAT}, scores)
        if git(migrating.path, "status", "--porcelain").stdout:
            migrating.commit()
        migrating.run(NEW, "digline", "prune", "--keep", "1")
        after = migrating.clone(f"after-{number}") if shared else migrating
        assert not after.pays(NEW, "--digline-ci")
        assert not after.pays(NEW, "--digline-ci", *deep)


@needs_replay
def test_a_chain_that_the_release_paid_for_in_every_run_is_paid_for_once_more(tmp_path, server):
    home = Checkout(tmp_path, server)
    for file, text in {"pytest.ini": "", "cases.csv": CASES, "test_chain.py": CHAINED}.items():
        (tmp_path / file).write_text(text)
    home.pays(OLD, "--digline-promote")
    assert len(home.pays(OLD)) == 2
    assert [len(home.pays(NEW, "--digline-ci")) for _ in range(2)] == [4, 0]
