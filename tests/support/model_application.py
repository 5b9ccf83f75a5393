"""A user's application that calls a model, and its suite."""

import json

APP = """
import json, pathlib
import openai

def ask(question):
    data = json.loads((pathlib.Path(__file__).parent / "app.json").read_text())
    passage = data["passages"].get(question, "Ask Northwind.")
    messages = [
        {"role": "system", "content": data["system"]},
        {"role": "user", "content": f"{passage} Question: {question}"},
    ]
    reply = CLIENT.chat.completions.create(model="gpt-4o", messages=messages, temperature=0.7)
    return reply.choices[0].message.content[: data["longest"]]

CLIENT = openai.OpenAI(max_retries=0)
"""

SUITE = """
import asyncio, json, pathlib, threading, time
import openai
import digline
from digline import Case, Response
from digline.checks import *
import app

{more}

@digline.suite(cases={cases}, checks={checks}, {settings})
{kind} test_support(case):
    {body}
"""


class Application:
    """An application on the openai SDK, with no adapter, and its suite."""

    def __init__(self, project):
        self._project = project
        project.write("app.py", APP)
        self.change()
        self.suite()

    def change(self, system="Be brief.", passages=None, longest=None):
        """Set its system prompt, what it retrieves, and where its parser cuts a reply."""
        data = {"system": system, "passages": passages or {}, "longest": longest}
        self._project.write("app.json", json.dumps(data))

    def suite(
        self,
        settings="",
        checks='[Contains("Northwind")]',
        body="return app.ask(case.id)",
        cases="[Case(id) for id in ('parcel', 'refund', 'password')]",
        more="",
    ):
        kind = "async def" if "await " in body else "def"
        parts = {"settings": settings, "checks": checks, "body": body, "cases": cases}
        self._project.write("test_support.py", SUITE.format(**parts, more=more, kind=kind))

    def run(self):
        return self._project.suite_store().run("latest")

    def samples(self, case_id):
        return list(self._project.suite_store().run_file("latest").samples(case_id).values())
