"""A model on loopback that speaks each API in full, streamed or not, and counts its requests."""

import base64
import gzip
import itertools
import json
import re
import secrets
import struct
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TOKENS_IN, TOKENS_OUT = 1000, 100


class Asked(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body)

    @property
    def has_tool_result(self):
        return bool(
            re.search('"tool"|tool_?[rR]esult|function_call_output|functionResponse', self.text)
        )


class Tool(NamedTuple):
    """A reply that asks for a tool."""

    name: str
    arguments: dict


class Raw(NamedTuple):
    """A reply that is sent as it is."""

    status: int
    body: bytes = b'{"error": {"message": "no"}}'
    kind: str = "application/json"


def _pieces(text):
    return re.findall(r"\s*\S+|\s+", text)


def _chat(asked, said, id, stream):
    head = {"id": f"chatcmpl-{id}", "created": int(time.time()), "model": asked.body["model"]}
    head |= {"service_tier": "default", "system_fingerprint": "fp_560af6e559"}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": 1100}
    message, deltas, finish = {"content": said}, [], "stop"
    if isinstance(said, Tool):
        function = {"name": said.name, "arguments": json.dumps(said.arguments)}
        call = {"id": f"call_{id}", "type": "function", "function": function}
        message, finish = {"content": None, "tool_calls": [call]}, "tool_calls"
        deltas.append({"tool_calls": [{"index": 0, **call, "function": {"name": said.name}}]})
        for piece in _pieces(function["arguments"]):
            deltas.append({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
    else:
        deltas += [{"content": piece} for piece in _pieces(said)]
    if not stream:
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    steps = [({"role": "assistant"}, None), *((delta, None) for delta in deltas), ({}, finish)]
    choices = [{"index": 0, "delta": d, "logprobs": None, "finish_reason": f} for d, f in steps]
    chunks = [{**head, "choices": [c], "obfuscation": secrets.token_hex(4)} for c in choices]
    return [*chunks, {**head, "choices": [], "usage": usage}, "[DONE]"]


def _responses(asked, said, id, stream):
    if isinstance(said, Tool):
        text, kind, field = json.dumps(said.arguments), "function_call_arguments", "arguments"
        item = {"type": "function_call", "call_id": f"call_{id}", "name": said.name}
        item |= {"id": f"fc_{id}", "arguments": text, "status": "completed"}
        opened, part = {**item, "arguments": ""}, None
    else:
        text, kind, field = said, "output_text", "text"
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": said}
        item = {"id": f"msg_{id}", "type": "message", "status": "completed", "role": "assistant"}
        opened, item = {**item, "content": []}, {**item, "content": [part]}
    usage = {"input_tokens": TOKENS_IN, "input_tokens_details": {"cached_tokens": 0}}
    usage |= {"output_tokens": TOKENS_OUT, "output_tokens_details": {"reasoning_tokens": 0}}
    begun = {
        "id": f"resp_{id}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "background": False,
        "error": None,
        "incomplete_details": None,
        "instructions": asked.body.get("instructions"),
        "max_output_tokens": None,
        "max_tool_calls": None,
        "model": asked.body.get("model", "gpt-4o"),
        "output": [],
        "parallel_tool_calls": True,
        "previous_response_id": None,
        "prompt_cache_key": None,
        "reasoning": {"effort": None, "summary": None},
        "safety_identifier": None,
        "service_tier": "default",
        "store": True,
        "temperature": 1.0,
        "tool_choice": "auto",
        "text": {"format": {"type": "text"}, "verbosity": "medium"},
        "top_logprobs": 0,
        "tools": asked.body.get("tools", []),
        "top_p": 1.0,
        "truncation": "disabled",
        "usage": None,
        "user": None,
        "metadata": {},
    }
    whole = {**begun, "status": "completed", "output": [item]}
    whole["usage"] = {**usage, "total_tokens": 1100}
    if not stream:
        return whole
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events = [
        ("created", {"response": begun}),
        ("in_progress", {"response": begun}),
        ("output_item.added", {"output_index": 0, "item": opened}),
        *([("content_part.added", {**at, "part": {**part, "text": ""}})] if part else []),
        *((f"{kind}.delta", {**at, "delta": p, "logprobs": []}) for p in _pieces(text)),
        (f"{kind}.done", {**at, field: text, "logprobs": []}),
        *([("content_part.done", {**at, "part": part})] if part else []),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    return [
        {"type": f"response.{name}", "sequence_number": number, **data}
        for number, (name, data) in enumerate(events)
    ]


def _messages(asked, said, id, stream):
    if isinstance(said, Tool):
        opened = {"type": "tool_use", "id": f"toolu_{id}", "name": said.name, "input": {}}
        block, stop = {**opened, "input": said.arguments}, "tool_use"
        pieces = _pieces(json.dumps(said.arguments))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    else:
        opened, block, stop = (
            {"type": "text", "text": ""},
            {"type": "text", "text": said},
            "end_turn",
        )
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(said)]
    head = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": asked.body["model"]}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    if not stream:
        return {**head, "content": [block], "stop_reason": stop, "usage": usage}
    begun = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    ended = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": TOKENS_OUT}}
    return [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": opened},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", **ended},
        {"type": "message_stop"},
    ]


def _gemini(asked, said, id, stream):
    if isinstance(said, Tool):
        parts = [{"functionCall": {"name": said.name, "args": said.arguments}}]
    else:
        parts = [{"text": piece} for piece in (_pieces(said) if stream else [said])]
    head = {"modelVersion": re.search(r"([^/]+):", asked.path)[1], "responseId": id}
    candidates = [{"content": {"parts": [part], "role": "model"}} for part in parts]
    candidates[-1]["finishReason"] = "STOP"
    chunks = [{"candidates": [candidate], **head} for candidate in candidates]
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    chunks[-1]["usageMetadata"] = {**usage, "totalTokenCount": 1100}
    return chunks if stream else chunks[0]


def _embeddings(asked, said, id, stream):
    if "prompt" in asked.body:  # Ollama's
        return {"embedding": [0.25, -0.5, 0.125]}
    data = [{"object": "embedding", "index": 0, "embedding": [0.25, -0.5, 0.125]}]
    usage = {"prompt_tokens": TOKENS_IN, "total_tokens": TOKENS_IN}
    return {"object": "list", "data": data, "model": asked.body["model"], "usage": usage}


def _converse(asked, said, id, stream):
    if isinstance(said, Tool):
        opened = {"toolUseId": f"tooluse_{id}", "name": said.name}
        block, stop = {"toolUse": {**opened, "input": said.arguments}}, "tool_use"
        steps = [("contentBlockStart", {"start": {"toolUse": opened}})]
        deltas = [{"toolUse": {"input": p}} for p in _pieces(json.dumps(said.arguments))]
    else:
        block, stop, steps = {"text": said}, "end_turn", []
        deltas = [{"text": piece} for piece in _pieces(said)]
    usage = {"inputTokens": TOKENS_IN, "outputTokens": TOKENS_OUT, "totalTokens": 1100}
    totals = {"usage": usage, "metrics": {"latencyMs": 5}}
    if not stream:
        message = {"role": "assistant", "content": [block]}
        return {"output": {"message": message}, "stopReason": stop, **totals}
    steps += [*(("contentBlockDelta", {"delta": d}) for d in deltas), ("contentBlockStop", {})]
    return [
        {"messageStart": {"role": "assistant"}},
        *({kind: {"contentBlockIndex": 0, **step}} for kind, step in steps),
        {"messageStop": {"stopReason": stop}},
        {"metadata": totals},
    ]


def _invoke(asked, said, id, stream):
    """In the format of Anthropic, Nova, Titan's embeddings or Llama, by the model's name."""
    if "anthropic" in asked.path:
        reply = _messages(asked._replace(body={"model": "claude-haiku-4-5"}), said, id, stream)
    elif "nova" in asked.path:
        reply = _converse(asked, said, id, stream)
    elif "embed" in asked.path:
        reply = {"embedding": [0.25, -0.5, 0.125], "inputTextTokenCount": TOKENS_IN}
    else:
        end = {"generation": "" if stream else said, "stop_reason": "stop"}
        reply = [*({"generation": p, "stop_reason": None} for p in _pieces(said)), end]
        reply = reply if stream else end
    if not stream:
        return reply
    counts = {"inputTokenCount": TOKENS_IN, "outputTokenCount": TOKENS_OUT}
    reply[-1]["amazon-bedrock-invocationMetrics"] = counts
    return [{"chunk": {"bytes": base64.b64encode(json.dumps(e).encode()).decode()}} for e in reply]


def _ollama(asked, said, id, stream):
    def line(text, **message):
        body = {"message": {"role": "assistant", "content": text, **message}}
        body = body if "messages" in asked.body else {"response": text}
        made = time.strftime(f"%Y-%m-%dT%H:%M:%S.{secrets.randbelow(10**6)}Z")
        return {"model": asked.body["model"], "created_at": made, **body, "done": False}

    if isinstance(said, Tool):
        function = {"name": said.name, "arguments": said.arguments}
        lines = [line("", tool_calls=[{"function": function}])]
    else:
        lines = [line(piece) for piece in (_pieces(said) if stream else [said])]
    end = {"done": True, "done_reason": "stop", "total_duration": 5}
    end |= {"prompt_eval_count": TOKENS_IN, "eval_count": TOKENS_OUT}
    return [*lines, line("") | end] if stream else lines[0] | end


def _ollama_embeddings(asked, said, id, stream):
    vectors = [[0.25, -0.5, 0.125]]
    return {"model": asked.body["model"], "embeddings": vectors, "prompt_eval_count": TOKENS_IN}


_APIS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _messages,
    "/embeddings": _embeddings,
    "enerateContent": _gemini,
    "/converse": _converse,
    "/invoke": _invoke,
    "/api/chat": _ollama,
    "/api/generate": _ollama,
    "/api/embed": _ollama_embeddings,
}


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n".encode()
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def aws_frame(data):
    """One event, or one exception, of an AWS event stream."""
    [(kind, payload)] = data.items()
    sort = "exception" if kind.endswith("Exception") else "event"
    headers = {f":{sort}-type": kind, ":content-type": "application/json", ":message-type": sort}
    head = b"".join(
        struct.pack(f">B{len(n)}sBH{len(v)}s", len(n), n.encode(), 7, len(v), v.encode())
        for n, v in headers.items()
    )
    body = json.dumps({**payload, "p": "abcdefgh"[: secrets.randbelow(8)]}).encode()
    frame = struct.pack(">II", 16 + len(head) + len(body), len(head))
    frame += struct.pack(">I", zlib.crc32(frame)) + head + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def _framing(build):
    """The content type of an API's streams, and what writes one event."""
    if build in (_converse, _invoke):
        return "application/vnd.amazon.eventstream", aws_frame
    if build is _ollama:
        return "application/x-ndjson", lambda data: json.dumps(data).encode() + b"\n"
    return "text/event-stream", _event


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(self.path, {name.lower(): v for name, v in self.headers.items()}, body)
        if server.down:
            self.close_connection = True
            return
        server.asked.append(asked)
        time.sleep(server.delay)
        said = server.answer(asked)
        build = next((build for part, build in _APIS.items() if part in self.path), None)
        if isinstance(said, Raw) or build is None:
            return self._send(said if build else Raw(200, b"{}"))
        stream = body.get("stream", build is _ollama) or re.search("[:-]stream", self.path)
        reply = build(asked, said, f"{next(server.ids):024d}", stream)
        if not stream:
            return self._send(Raw(200, json.dumps(reply).encode()))
        kind, write = _framing(build)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for number, data in enumerate([*map(write, server.edit_events(reply)), b""]):
            server.before_event(number)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _send(self, raw):
        data = gzip.compress(raw.body) if self.server.gzip else raw.body
        self.send_response(raw.status)
        self.send_header("Content-Type", raw.kind)
        self.send_header("Content-Length", len(data))
        if self.path.endswith("/invoke") and raw.status == 200:
            self.send_header("X-Amzn-Bedrock-Input-Token-Count", TOKENS_IN)
            if "embed" not in self.path:
                self.send_header("X-Amzn-Bedrock-Output-Token-Count", TOKENS_OUT)
        if self.server.gzip:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class ModelServer(ThreadingHTTPServer):
    """`answer` is given what was `Asked`, and returns text, a `Tool` or a `Raw` reply."""

    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.answer = lambda asked: "Hello from Northwind"
        self.before_event = lambda number: None
        self.edit_events = lambda events: events
        self.asked, self.ids = [], itertools.count()
        self.delay, self.gzip, self.down = 0, False, False
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    @property
    def environment(self):
        """Points the SDKs here, with a key that is no real one."""
        return {
            "MODEL_URL": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": "sk-made-up-for-tests",
            "ANTHROPIC_API_KEY": "sk-made-up-for-tests",
            "OLLAMA_HOST": self.url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_ACCESS_KEY_ID": "AKIAMADEUPFORTESTS00",
            "AWS_SECRET_ACCESS_KEY": "made-up-for-tests",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }

    def requests(self):
        """What was asked since this was last called."""
        asked, self.asked = self.asked, []
        return asked

    def stop(self):
        """Refuse new connections, and hang up on those that are open."""
        self.down = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client has hung up
