import json
import shutil
import sys
import threading
import time
from pathlib import Path

import pytest

# pytester would forget uvicorn's modules, which load on demand.
import uvicorn.lifespan.off
import uvicorn.protocols.http.h11_impl  # noqa: F401

from digline.llm.gateway.upstreams import DECIDING, VARIABLES
from tests.support.model_server import ModelServer

PROMPT = "You are Northwind's support."
SUITE = """
[suite]
cases = "cases.csv"
gateway = true
replay = true
{settings}

[target]
{target}

[[assertions]]
type = "contains"

[[assertions]]
type = "cost_budget"
max_usd = 0.01
"""


class Model(ModelServer):
    """Repeats what it is told, and notes the `most` requests that it had at once."""

    def __init__(self):
        super().__init__()
        self.answer, self.pause = self._repeat, 0
        self.most = self._now = 0
        self._lock = threading.Lock()

    def _repeat(self, asked):
        with self._lock:
            self._now += 1
            self.most = max(self.most, self._now)
        time.sleep(self.pause)
        with self._lock:
            self._now -= 1
        return " ".join(message["content"] for message in asked.body["messages"])


@pytest.fixture
def model(monkeypatch):
    """Every vendor's variable points here, so that no request can go anywhere else."""
    server = Model()
    for name in (*DECIDING, "PORT", "DIGLINE_GATEWAY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {**dict.fromkeys(VARIABLES, server.url), **server.environment}.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


@pytest.fixture
def write_suite(project, model):
    """Writes a suite whose target is service.py with some habits, as a service or a command."""
    shutil.copy(Path(__file__).with_name("service.py"), project.path)
    project.write("prompt.txt", PROMPT)

    def write(kind, *habits, cases=3, settings="", more=""):
        rows = [f"c{n},What of c{n}?,Northwind's support. What of c{n}?" for n in range(cases)]
        project.write("cases.csv", "\n".join(["id,question,expected", *rows]))
        words = json.dumps([sys.executable, "-S", "service.py", *habits])
        http = 'type = "http"\noutput_path = "text"\nconfig_path = "config"\n'
        target = {
            "command": f'type = "command"\ncommand = {words}',
            "http": f'{http}start = {words}\nurl = "http://127.0.0.1:${{PORT}}/answer"',
            "running": http + 'url = "${APP_URL}/answer"',
        }.get(kind)
        if target:
            text = SUITE.format(settings=settings, target=f"{target}\n{more}")
            project.write("support.digline.toml", text)

    return write
