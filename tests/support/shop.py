"""A project for blame and coverage: a prompt in a tracked file, and a scripted model."""

import subprocess

import pytest

from tests.support.model_server import ModelServer

SUITE = """
import os, pathlib
import digline, httpx2, pytest
from digline.checks import Contains

CLIENT = httpx2.Client(base_url=os.environ["OPENAI_BASE_URL"])
{more}

@digline.suite([digline.Case(id) for id in {ids!r}], [Contains("10 days")], {settings})
def test_shop({parameters}):
    prompt = (pathlib.Path(__file__).parent / "prompt.txt").read_text()
    messages = [{{"role": "system", "content": prompt}}, {{"role": "user", "content": case.id}}]
    reply = CLIENT.post("/chat/completions", json={{"model": "gpt-4o", "messages": messages}})
    return reply.raise_for_status().json()["choices"][0]["message"]["content"]
"""


class Shop:
    """A project whose prompt is a tracked file, and a model that a test scripts."""

    def __init__(self, project, model):
        self.project, self.model = project, model

    def suite(self, ids, settings="samples=5", parameters="case", more=""):
        parts = {"ids": ids, "settings": settings, "parameters": parameters, "more": more}
        self.project.write("test_shop.py", SUITE.format(**parts))

    def prompt(self, *lines):
        self.project.write("prompt.txt", "".join(f"{line}\n" for line in lines))

    def fails_when(self, is_broken):
        """`is_broken` is given the system prompt and the case's id."""

        def answer(asked):
            broken = is_broken(*(message["content"] for message in asked.body["messages"]))
            return "Soon." if broken else "In 10 days."

        self.model.answer = answer

    def approve(self):
        for arguments in (["init"], ["add", "-A"]):
            subprocess.run(["git", *arguments], cwd=self.project.path, capture_output=True)
        assert self.project.pytest("--digline-promote").ret == 0
        self.model.requests()


@pytest.fixture
def model(monkeypatch):
    server = ModelServer()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


@pytest.fixture
def shop(project, model):
    return Shop(project, model)
