"""Why a sample's model calls may not be all that it made, and what to do about each reason."""

from __future__ import annotations

from typing import Literal

#: A closed set, so that it may go to any reader: a path or a module's name could be case data.
Doubt = Literal[
    "thread", "worker", "gateway", "upload",
    "urllib", "urllib3", "dspy", "socket", "websocket",
    "compaction", "completions", "images", "audio", "video", "rerank", "batches", "assistants",
    "other_api",
]  # fmt: skip

_STATE_THEM = "return a digline.Response with the cost and the tool calls"
_USE_GATEWAY = "set gateway=True, and give the client the gateway's address"

CALLS_IN_DOUBT = "some calls are in doubt, so no cost or tool call is filled in"
NO_CALLS_SEEN = (
    "nothing was replayed, since no model call was seen: another process must send its calls "
    "through the gateway (gateway=True), a cache in the application must be off, and gRPC "
    "cannot be seen"
)

_UNTIED: dict[Doubt, str] = {
    "thread": (
        "a call came from a thread or a task that belongs to no running sample: "
        "send the work to a ThreadPoolExecutor, or start it anew for each sample"
    ),
    "worker": (
        "a call came from a worker that outlived the sample which started it, "
        "so it may be another sample's: start a worker for each sample"
    ),
    "gateway": (
        "a call reached the gateway, which could not tell whose it was: "
        "pass the baggage header on, and finish each call before answering"
    ),
}
_CLIENTS: dict[Doubt, str] = {
    "urllib": "urllib or http.client",
    "urllib3": "urllib3",
    "dspy": "DSPy's own client",
    "socket": "a client with a socket of its own",
}
_APIS: dict[Doubt, str] = {
    "upload": "a request whose body is streamed or compressed",
    "websocket": "a WebSocket to a model",
    "compaction": "the API that compacts a conversation",
    "completions": "the API for plain completions",
    "images": "the API for images",
    "audio": "the API for audio",
    "video": "the API for video",
    "rerank": "the API that reranks",
    "batches": "the API for batches",
    "assistants": "the API for assistants",
    "other_api": "one of the model APIs that were called",
}


def explain_doubt(doubt: Doubt) -> str:
    """What went past digline, and what to do."""
    if doubt in _CLIENTS:
        return f"digline cannot read calls through {_CLIENTS[doubt]}: {_USE_GATEWAY}"
    if doubt in _APIS:
        return f"digline cannot read {_APIS[doubt]}: {_STATE_THEM}"
    return _UNTIED[doubt]
