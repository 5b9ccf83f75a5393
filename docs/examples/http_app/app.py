"""Stands in for a service in any language: `python app.py [PORT]`, then POST /answer."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWERS = {
    "parcel": "Your parcel leaves our depot on Monday.",
    "refund": "Refunds reach your card within 10 days.",
    "password": "Use the reset link on the sign-in page.",
}


def answer(question):
    known = (text for topic, text in ANSWERS.items() if topic in question.lower())
    text = next(known, "A colleague will write to you.")
    usage = {"input_tokens": len(question.split()), "output_tokens": len(text.split())}
    settings = {"provider": "northwind", "model": "faq-1"}
    return {"reply": {"text": text}, "usd": 0.002, "usage": usage, "settings": settings}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.dumps(answer(request["question"])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
