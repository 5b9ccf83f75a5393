"""A scripted server on loopback, which stands in for an application or a model's API."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# pytester forgets the modules that a run imports, and digline's clients outlive the run.
import anthropic.resources  # noqa: F401
import genai_prices.data_snapshot  # noqa: F401
import httpcore2  # noqa: F401
import httpx2  # noqa: F401
import openai.resources.chat  # noqa: F401
import pytest

from digline.transport import retry

HANG, DROP, CUT, DRIP = "hang", "drop", "cut", "drip"


class Request(NamedTuple):
    path: str
    headers: dict
    body: object
    at: float


class Reply(NamedTuple):
    status: int = 200
    body: object = ""
    headers: dict = {}


def completion(request, text="Hello", *, cut=False, tool=None):
    """A model's reply, in the API that the request was made in."""
    if request.path.partition("?")[0].endswith("/messages"):
        blocks = [{"type": "text", "text": text}]
        blocks += [{"type": "tool_use", "name": tool[0], "input": tool[1]}] if tool else []
        usage = {"input_tokens": 800, "cache_read_input_tokens": 200, "output_tokens": 100}
        stop = "max_tokens" if cut else "end_turn"
        return {"content": blocks, "model": "m-0613", "stop_reason": stop, "usage": usage}
    calls = tool and [{"function": {"name": tool[0], "arguments": json.dumps(tool[1])}}]
    message = {"content": text, "tool_calls": calls}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    usage["prompt_tokens_details"] = {"cached_tokens": 200}
    choice = {"message": message, "finish_reason": "length" if cut else "stop"}
    return {"choices": [choice], "model": "m-0613", "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.heads.append(len(self.server.requests))
        self.send_error(405)

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, time.monotonic())
        with server.lock:
            server.requests.append(request)
            reply = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        reply = reply(request) if callable(reply) else reply
        if reply == HANG:
            server.closing.wait()
        elif reply in (CUT, DRIP):
            self.wfile.write(b'HTTP/1.0 200 OK\r\nContent-Length: 9999\r\n\r\n{"answer": "Hello"}')
            while reply == DRIP and not server.closing.wait(0.05):
                self.wfile.write(b" ")
        elif reply != DROP:
            self._send(reply if isinstance(reply, Reply) else Reply(200, reply))

    def _send(self, reply):
        text = isinstance(reply.body, str)
        data = (reply.body if text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        kind = "text/html" if text else "application/json"
        for header in {"Content-Type": kind, "Content-Length": len(data), **reply.headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """`heads` has, for each HEAD, the number of POSTs that came before it."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.reply(completion)

    def reply(self, *script):
        """Give these replies in turn, and then the last for ever. A function gets the request."""
        self.script, self.requests, self.heads = list(script), [], []

    def handle_error(self, request, client_address):
        pass  # a client that timed out has hung up


@pytest.fixture
def server(monkeypatch):
    """Every provider points here while a test has it, whatever the developer's environment says."""
    with Server() as running:
        monkeypatch.setattr(retry, "FIRST_WAIT", 0.002)
        monkeypatch.setenv("APP_URL", running.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", running.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.delenv(f"{provider}_API_KEY", raising=False)
        threading.Thread(target=running.serve_forever, args=[0.005], daemon=True).start()
        yield running
        running.closing.set()
        running.shutdown()
