"""An application for the gateway's tests, on the standard library alone.

With PORT it is an HTTP service, and without it a command. Its arguments are its habits.
"""

import json
import os
import socketserver
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

HABITS = sys.argv[1:]
BASE_URL = os.environ.get("OPENAI_BASE_URL", "")
BOTH_BEGUN = threading.Barrier(2)


def ask(question, baggage=None):
    messages = [
        {"role": "system", "content": Path("prompt.txt").read_text()},
        {"role": "user", "content": question},
    ]
    body = {"model": "gpt-4o", "messages": messages, "stream": "stream" in HABITS}
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    headers |= {"baggage": baggage} if baggage else {}
    base = urlsplit(BASE_URL)
    connection = HTTPConnection(base.netloc)
    connection.request("POST", f"{base.path}/chat/completions", json.dumps(body), headers)
    reply = connection.getresponse()
    if not body["stream"]:
        return json.load(reply)["choices"][0]["message"]["content"]
    text = ""
    while (line := reply.readline()) and b"[DONE]" not in line:
        for choice in json.loads(line[5:])["choices"] if line.strip() else ():
            text += choice["delta"].get("content", "")
    return text


def go_on(question):
    """Whether a chain of two calls had its replies."""
    with open("asked.txt", "a") as log:
        print(question, file=log)
    base, earlier = urlsplit(BASE_URL), None
    for said in (question, Path("prompt.txt").read_text()):
        body = {"model": "gpt-4o", "input": said, "previous_response_id": earlier}
        connection = HTTPConnection(base.netloc)
        connection.request("POST", f"{base.path}/responses", json.dumps(body))
        earlier = json.load(connection.getresponse()).get("id")
    return bool(earlier)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["content-length"])))["question"]
        if "die" in HABITS:
            print(f"out of memory on {os.environ['PORT']} with {os.environ['OPENAI_API_KEY']}")
            os._exit(3)
        if "chain" in HABITS and not go_on(question):
            return self.send_error(500)
        passes = "baggage" in HABITS or ("some-baggage" in HABITS and "c0" in question)
        if "some-baggage" in HABITS and question.endswith(("c1?", "c2?")):
            BOTH_BEGUN.wait(10)  # or the first one's call may come while it is still alone
        question += BASE_URL if "quote" in HABITS else ""
        text = ask(question, self.headers["baggage"] if passes else None)
        if "late" in HABITS:
            threading.Thread(target=ask, args=["Make a title"]).start()
            time.sleep(0.01)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": text, "config": {"base_url": BASE_URL}}).encode())


if "PORT" not in os.environ:
    print(ask(json.load(sys.stdin)["vars"]["question"]), BASE_URL if "echo" in HABITS else "")
else:
    if "warm-up" in HABITS:
        ask("Are you there?")
    socketserver.ThreadingTCPServer.request_queue_size = 64
    socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
