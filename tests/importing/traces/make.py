"""Writes the trace files beside it, with the real instrumentation libraries and a mock model.

Run it in an environment of its own, which has openai, httpx, opentelemetry-sdk,
opentelemetry-exporter-otlp-json-file, opentelemetry-instrumentation-openai-v2 with
opentelemetry-util-genai 0.4b0 for it, and openinference-instrumentation-openai.
It exports to files alone.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HERE = Path(__file__).parent
LATEST = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"}
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
#: Each file, and the settings under which it is made.
FILES = {
    "genai.jsonl": {**LATEST, CAPTURE: "span_only"},
    "genai-console.json": {**LATEST, CAPTURE: "span_only"},
    "genai-events.jsonl": {**LATEST, CAPTURE: "event_only"},
    "genai-1.30.jsonl": {CAPTURE: "true"},
    "genai-no-content.jsonl": {},
    "openinference.jsonl": {},
    "openinference-responses.jsonl": {},
    "openinference-hidden.jsonl": {"OPENINFERENCE_HIDE_INPUTS": "true"},
}
SYSTEM = {"role": "system", "content": "You work at Northwind."}
QUESTIONS = [
    ["Where is order 7?", "Write to ada@example.com when it comes."],
    ["Do you sell crème brûlée?"],
]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        last = (body.get("messages") or body["input"])[-1]
        calls = "order 7" in last.get("content", "")
        text = f"Noted: {last['content']}" if last.get("role") == "user" else "It is late."
        call = {"name": "find_order", "arguments": '{"number": 7}'}
        if "input" in body:
            part = {"type": "output_text", "text": text, "annotations": []}
            item = {"type": "message", "id": "m1", "role": "assistant", "content": [part]}
            reply = {
                "output": [{"type": "function_call", "call_id": "c1", **call} if calls else item]
            }
        else:
            message = {"role": "assistant", "content": None if calls else text}
            if calls:
                message["tool_calls"] = [{"id": "c1", "type": "function", "function": call}]
            reason = "tool_calls" if calls else "stop"
            reply = {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}
        data = json.dumps({"id": "r1", "model": body["model"], **reply}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


def chat(client, messages):
    reply = (
        client.chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message
    )
    messages.append(reply.model_dump(exclude_none=True))
    if reply.tool_calls:
        messages.append({"role": "tool", "tool_call_id": "c1", "content": '{"status": "late"}'})
        chat(client, messages)


def respond(client, items):
    [item] = client.responses.create(model="gpt-4o-mini", input=items).output
    items.append(item.model_dump(exclude_none=True))
    if item.type == "function_call":
        items.append(
            {"type": "function_call_output", "call_id": "c1", "output": '{"status": "late"}'}
        )
        respond(client, items)


def instrument(name, file):
    from opentelemetry.exporter.otlp.json.file._log_exporter import FileLogExporter
    from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    traces, logs = TracerProvider(), LoggerProvider()
    exporter = ConsoleSpanExporter(out=file) if "console" in name else FileSpanExporter(stream=file)
    traces.add_span_processor(SimpleSpanProcessor(exporter))
    logs.add_log_record_processor(SimpleLogRecordProcessor(FileLogExporter(stream=file)))
    if name.startswith("genai"):
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    else:
        from openinference.instrumentation.openai import OpenAIInstrumentor
    OpenAIInstrumentor().instrument(
        tracer_provider=traces, logger_provider=logs, skip_dep_check=True
    )
    return traces.get_tracer("shop")


def record(name):
    """One trace for each question, as a chat service has one for each request."""
    import openai

    with HTTPServer(("127.0.0.1", 0), Model) as server, open(HERE / name, "w") as file:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tracer = instrument(name, file)
        client = openai.OpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="-")
        for questions in QUESTIONS:
            messages = [SYSTEM]
            for question in questions:
                messages.append({"role": "user", "content": question})
                with tracer.start_as_current_span("POST /chat"):
                    (respond if "responses" in name else chat)(client, messages)
        with tracer.start_as_current_span("GET /health"):
            pass


if __name__ == "__main__":
    if sys.argv[1:]:
        record(sys.argv[1])
    else:
        for name, settings in FILES.items():
            subprocess.run([sys.executable, __file__, name], env=os.environ | settings, check=True)
