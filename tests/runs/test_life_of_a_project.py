"""A seeded walk through what a team does to a suite, with two promises checked at every step.

A broken case that nobody accepted is never green, and a reply that is stored is not paid for again.
`DIGLINE_TEST_WALKS=50` takes more walks than the usual two.
"""

import os
import random

import pytest

from tests.support.model_server import ModelServer
from tests.support.repositories import git

SUITE = """
import os, pathlib
import digline, httpx2
from digline.checks import Contains, Length

HERE = pathlib.Path(__file__).parent
CLIENT = httpx2.Client(trust_env=False, timeout=60)  # a reply slower than this is not replayed
CASES = [digline.Case(f.name, vars={"q": f.read_text()}) for f in sorted(HERE.glob("cases/*"))]
CHECKS = [Contains("ready"), Length(maximum=int((HERE / "limit").read_text()))]

def state(folder, case):
    return path.read_text() if (path := HERE / folder / case.id).exists() else "good"

@digline.suite(CASES, CHECKS, answers="repository", replay=True)
def test_support(case):
    if case.id == os.environ.get("DIE_AT"):
        os._exit(9)
    content = f"{case.id} {case.vars['q']} {state('passages', case)}"
    body = {"model": "m", "messages": [{"role": "user", "content": content}]}
    reply = CLIENT.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).json()
    text = reply["choices"][0]["message"]["content"]
    return "garbled" if state("parsers", case) == "bad" else text
"""
BASELINE = ".digline/default/baselines/support.jsonl"


class Walk:
    """The project, and what the test knows of it. `accepted/` follows the baseline through git."""

    def __init__(self, project, server, monkeypatch, seed):
        self.project, self.server, self.monkeypatch = project, server, monkeypatch
        self.draw, self.path = random.Random(seed), project.path
        self.paid = []
        self.seen = set()
        project.write("test_support.py", SUITE)
        project.write("limit", "100")
        project.write(".gitignore", "std*\n__pycache__\n.pytest_cache\n")
        for _ in range(4):
            self.add_case()
        git(self.path, "init", "-q")
        self.promote()
        self.commit()

    def read(self, name):
        return path.read_text() if (path := self.path / name).exists() else ""

    @property
    def ids(self):
        return sorted(path.name for path in self.path.glob("cases/*"))

    def is_broken(self, id):
        return "bad" in self.read(f"passages/{id}") + self.read(f"parsers/{id}")

    def commit(self):
        git(self.path, "add", "-A")
        git(self.path, "commit", "-qm", "work", "--allow-empty")

    def pytest(self, *flags, start=None):
        runs = set(self.path.glob(".digline/*/runs/*/*.jsonl"))
        result = (start or self.project.pytest)(*flags)
        asked = [each.text for each in self.server.requests()]
        again = set(asked) & set().union(*self.paid[-4:])
        assert not again and len(asked) == len(set(asked)), again
        if runs != set(self.path.glob(".digline/*/runs/*/*.jsonl")):
            self.paid.append(set())
        self.paid[-1] |= set(asked)
        return result

    def gate(self, *flags):
        result = self.pytest("--digline-ci", *flags)
        hidden = [id for id in self.ids if self.is_broken(id)]
        hidden = [id for id in hidden if not self.read(f"accepted/{id}").startswith("broken")]
        assert result.ret or not hidden, hidden
        assert result.ret in (0, 1), result.stdout.str() + result.stderr.str()
        self.seen.add("red" if hidden else "green" if result.ret == 0 else "rules")

    def promote(self, *flags, only=None):
        before = self.read(BASELINE).splitlines()
        result = self.pytest("--digline-promote", *flags)
        for line in set(self.read(BASELINE).splitlines()) - set(before):
            if line.startswith('{"type":"case"'):
                id = line.split('"')[7]
                assert result.ret == 0 and (only is None or id in only), line
                state = "broken" if self.is_broken(id) else "good"
                self.project.write(f"accepted/{id}", f"{state} {self.draw.random()}")

    def add_case(self):
        self.project.write(f"cases/c{self.draw.randrange(10**6):06}", "first")

    def edit_case(self):
        self.project.write(f"cases/{self.draw.choice(self.ids)}", str(self.draw.random()))

    def remove_case(self):
        if len(self.ids) > 3:
            (self.path / "cases" / self.draw.choice(self.ids)).unlink()

    def edit_rule(self):
        self.project.write("limit", str(self.draw.randrange(50, 500)))

    def edit_passage(self):
        state = self.draw.choice(["good", "bad"])
        self.project.write(
            f"passages/{self.draw.choice(self.ids)}", f"{state} {self.draw.random()}"
        )

    def edit_parser(self):
        self.project.write(
            f"parsers/{self.draw.choice(self.ids)}", self.draw.choice(["good", "bad"])
        )

    def promote_some(self):
        chosen = self.draw.sample(self.ids, 2)
        self.promote("-k", " or ".join(chosen), only=chosen)

    def promote_changed(self):
        self.promote("--digline-changed")

    def review_and_promote(self):
        self.gate()
        self.promote("--digline-run=latest")

    def kill_and_resume(self):
        with self.monkeypatch.context() as dying:
            dying.setenv("DIE_AT", self.ids[-1])
            assert self.pytest(start=self.project.spawn).ret == 9
        self.gate("--digline-resume")

    def branch_and_merge(self):
        self.commit()
        git(self.path, "switch", "-qC", "other")
        for branch in ("main", None):
            self.draw.choice([self.add_case, self.edit_passage, self.edit_parser])()
            self.draw.choice([self.promote_some, self.promote_changed])()
            self.commit()
            if branch:
                git(self.path, "switch", "-q", branch)
        git(self.path, "merge", "-q", "--no-edit", "-Xours", "other")
        self.gate()

    def step(self):
        edits = [self.add_case, self.edit_case, self.remove_case, self.edit_rule]
        self.draw.choice([*edits, *[self.edit_passage, self.edit_parser] * 3])()
        promotions = [
            self.promote,
            self.promote_some,
            self.promote_changed,
            self.review_and_promote,
        ]
        rare = [self.kill_and_resume, self.branch_and_merge]
        self.draw.choice([self.gate, *promotions, *rare])()
        self.gate()


@pytest.mark.parametrize("seed", range(int(os.environ.get("DIGLINE_TEST_WALKS", "2"))))
def test_a_broken_case_is_never_green_and_nothing_is_paid_twice(project, monkeypatch, seed):
    server = ModelServer()
    server.answer = lambda asked: "Sorry." if " bad " in asked.text else "It is ready."
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    try:
        walk = Walk(project, server, monkeypatch, seed)
        for _ in range(12):
            walk.step()
        walk.promote()
        walk.gate()
    finally:
        server.stop()
    assert "green" in walk.seen
