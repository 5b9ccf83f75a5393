"""Stands in for a model on loopback, so that the example needs no key. It follows a few rules."""

import json
import re
from http.server import BaseHTTPRequestHandler


def next_message(messages):
    said = [each["content"] for each in messages if each["role"] == "user"]
    orders = re.findall(r"\d{4}", " ".join(said))
    last_turn = max(at for at, each in enumerate(messages) if each["role"] == "user")
    results = [json.loads(m["content"]) for m in messages[last_turn:] if m["role"] == "tool"]
    if "?" in said[-1]:
        return {"content": messages[0]["content"].partition(": ")[2]}
    if not orders:
        return {"content": "Which order do you mean?"}
    order = int(orders[-1])
    if "refund" not in said[-1]:
        if not results:
            return tool_call("find_order", order, len(messages))
        return {"content": f"I am sorry about your {results[-1]['item']}."}
    if not results or results[-1]["status"] == "pending":
        return tool_call("refund", order, len(messages))
    return {"content": f"Order {order}: {results[-1]['status']}."}


def tool_call(name, order, number):
    function = {"name": name, "arguments": json.dumps({"order": order})}
    return {"tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]}


class Model(BaseHTTPRequestHandler):
    """Answers as OpenAI's chat completions do."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": None, **next_message(request["messages"])}
        reply = {
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 40 * len(request["messages"]), "completion_tokens": 20},
        }
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
