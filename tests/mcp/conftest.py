"""One real server over stdio, and the SDK's client. Each test gets its root empty."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import jsonschema
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from digline import cli

ENVIRONMENT = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_PLUGINS": "pytest_digline.plugin",
    "no_proxy": "127.0.0.1",
}


class Agent:
    """`heard` is all that the server has sent: replies, notifications and its stderr."""

    def __init__(self, root, log):
        self.root = root
        self.log = log
        self.messages = []
        self.progress = []

    async def on_message(self, message):
        self.messages.append(repr(message))

    async def on_progress(self, *progress):
        self.progress.append(progress)

    @property
    def heard(self):
        return "\n".join([*self.messages, repr(self.progress), self.log.read_text()])

    def start(self, tool, **arguments):
        """A call under way, as a future."""
        call = partial(self.client.call_tool, tool, arguments, 60, self.on_progress)
        return self.portal.start_task_soon(call)

    def result(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        self.messages.append(result.model_dump_json())
        return result

    def __call__(self, tool, **arguments):
        """The reply, which must fit the tool's schema and be the same as text."""
        result = self.result(tool, **arguments)
        reply = result.structured_content
        assert reply is not None, result.content
        assert [json.loads(block.text) for block in result.content] == [reply]
        jsonschema.Draft202012Validator(self.tools[tool].output_schema).validate(reply)
        assert result.is_error or reply.get("exit_code") not in (64, 70)
        return reply


@contextmanager
def _connect(root, *options, mode="auto", **environment):
    agent = Agent(root, root.with_name(f"{root.name}.stderr"))
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "digline_mcp", "--root", str(root), *options],
        env=ENVIRONMENT | environment,
    )
    with agent.log.open("w") as log, start_blocking_portal() as agent.portal:
        client = Client(stdio_client(server, log), message_handler=agent.on_message, mode=mode)
        with agent.portal.wrap_async_context_manager(client) as agent.client:
            agent.tools = {tool.name: tool for tool in agent.portal.call(client.list_tools).tools}
            yield agent


@pytest.fixture
def connect():
    """Starts a server of the test's own, with the handshake of the older protocol."""
    return partial(_connect, mode="legacy")


@pytest.fixture(scope="session")
def _shared_agent(tmp_path_factory):
    with _connect(tmp_path_factory.mktemp("the root é")) as agent:
        yield agent


@pytest.fixture
def agent(_shared_agent, project, monkeypatch):
    """Also moves `project` into the server's root."""
    for path in _shared_agent.root.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    project.path = _shared_agent.root
    project.write("pytest.ini", "[pytest]\n")
    monkeypatch.chdir(project.path)
    _shared_agent.messages.clear()
    _shared_agent.progress.clear()
    return _shared_agent


@pytest.fixture
def person(project, capsys, monkeypatch, tmp_path):
    """Types a command that a reply gave, in some other folder. Gives its exit code and output."""
    seen = {}

    def types(command):
        arguments = shlex.split(command)
        arguments = arguments[arguments.index("-C") :]
        if command not in seen and arguments[2] == "run":
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            done = subprocess.run(shlex.split(command), cwd=tmp_path, timeout=60, **streams)
            seen[command] = done.returncode, done.stdout
        elif command not in seen:  # a reading command imports nothing, and is quicker in here
            capsys.readouterr()
            with monkeypatch.context() as patch:
                patch.chdir(tmp_path)
                seen[command] = cli.execute(arguments), "".join(capsys.readouterr())
        return seen[command]

    return types
