"""What a released digline stored, this one opens. `.ci/upgrade` runs it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer
from tests.support.repositories import git

RELEASED = Path(os.environ["RELEASED"])
OLD, NEW = RELEASED / ".venv/bin", Path(sys.executable).parent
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
        return "Our refunds take 10 days." if "policy" in asked.text else "Soon."

    server = ModelServer()
    server.answer = answer
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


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
    def run(folder, program, *arguments, status=0):
        command = [folder / program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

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
        assert ('"format":2' in baseline.read_text()) == migrated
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
