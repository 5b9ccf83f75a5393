"""The fixtures that all tests share."""

import gc
import json
import pkgutil
import re
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

# pytester forgets the modules that a run imports, and these cannot be imported twice.
import numpy.random  # noqa: F401
import pytest
import rapidfuzz.distance  # noqa: F401

import pytest_digline.session  # noqa: F401
from digline import cli
from digline.store.workspace import Workspace

# pytester would forget these too, which load on demand, and each run would make their classes anew.
for module in pkgutil.walk_packages([str(Path(__file__).with_name("digline"))], "digline."):
    if not module.name.startswith(("digline.view", "digline.__main__")):
        import_module(module.name)

pytest_plugins = ["pytester", "tests.support.loopback"]

SUPPORT = """
import json, os, pathlib
import digline
from digline import Case, Response
from digline.checks import *

HERE = pathlib.Path(__file__).parent

def quality(output):
    return float(output.rpartition("quality=")[2]) if "quality=" in output else 0.9

def ask(case):
    with open(HERE / "calls.log", "a") as log:
        log.write(case.id + "\\n")
    return json.loads((HERE / "answers.json").read_text()).get(case.id, "Hello from Northwind")

{marks}
@digline.suite(cases={cases}, checks={checks}, {settings})
def test_{name}(case):
    {body}
"""


class Project:
    """A user's project in a temporary folder, with the commands that a user would type."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), "utf-8")
        return path

    def suite(
        self,
        ids=("parcel", "refund", "password"),
        checks='[Contains("Northwind"), digline.check(quality, threshold=0.7)]',
        settings="",
        body="return ask(case)",
        name="support",
        marks="",
        cases=None,
    ):
        """Write test_support.py, whose target logs its calls and gives the `answers`."""
        cases = cases or f"[Case(id, vars={{'question': f'What of {{id}}?'}}) for id in {ids!r}]"
        parts = {"checks": checks, "settings": settings, "body": body, "name": name, "marks": marks}
        self.write("test_support.py", SUPPORT.format(cases=cases, **parts))
        if not (self.path / "answers.json").exists():
            self.answers()

    def answers(self, **answers):
        self.write("answers.json", json.dumps(answers))

    def calls(self):
        """The ids of the cases that were called since this was last asked."""
        log = self.path / "calls.log"
        called = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return called

    def pytest(self, *args):
        """A pytest run in this process, which is quick. With -n, it is a process of its own."""
        if "-n" in args or "--tx" in args:
            return self.spawn("-p", "xdist.plugin", *args)
        if any(str(arg).startswith("-W") for arg in args):
            gc.collect()  # or a socket that an earlier test left open would be this run's warning
        return self.pytester.runpytest_inprocess(*args)

    def spawn(self, *args, timeout=60):
        """A pytest run in a process of its own."""
        return self.pytester.run(sys.executable, "-m", "pytest", *args, timeout=timeout)

    def start(self, *args, **popen):
        """A pytest process that is still running."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, "-m", "pytest", *args]
        return subprocess.Popen(command, cwd=self.path, **{**streams, **popen})

    def digline(self, *args):
        """The `digline` command, in a process of its own."""
        return self.pytester.run(sys.executable, "-m", "digline", *args, timeout=60)

    def promote(self, *args):
        result = self.pytest("--digline-promote", *args)
        assert result.ret == 0, result.stdout.str() + result.stderr.str()
        self.calls()
        return result

    def suite_store(self, suite=None):
        return Workspace(self.path).pick(suite)

    def junit(self, name="junit.xml"):
        suite = ElementTree.parse(self.path / name).getroot()[0]
        return {key: int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")}

    @staticmethod
    def next_command(result):
        """The arguments of the last pytest command that a summary suggests."""
        return re.findall(r"^  .*? pytest (test_.*)$", result.stdout.str(), re.M)[-1].split()


@pytest.fixture
def project(pytester, monkeypatch):
    """Runs load no plugin but digline's, unless a test asks for one with -p."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_digline.plugin")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("CI", raising=False)
    # A test may rewrite a module within the second that its cached bytecode is good for.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    pytester.makeini("[pytest]\n")
    return Project(pytester)


@pytest.fixture
def digline(capsys):
    """Runs a reading command in this process, and gives its exit code and output."""

    def run(*arguments):
        capsys.readouterr()
        code = cli.execute(arguments)
        out, err = capsys.readouterr()
        return code, json.loads(out) if "--json" in arguments else out + err

    return run
