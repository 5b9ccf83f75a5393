"""OpenAI's Responses API."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from digline.llm.apis import parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.framing import Event
from digline.llm.apis.parts import Body, ToolResult, object_at, objects, result_value
from digline.llm.apis.replies import UNFINISHED, Envelope, ModelReply, ReplyPart, build_reply
from digline.llm.apis.vendors.openai_chat import LABELS

_SPLITS = {
    "instructions": parts.system_prompt,
    "input": parts.messages,
    "tools": parts.tools("tools"),
}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
#: The tools that the application runs, its own functions and those that the API defines.
_RUN_AT_HOME = (
    "function",
    "custom",
    "local_shell",
    "apply_patch",
    "computer",
    "computer_use_preview",
)
#: The calls that are free or have a listed fee. Any other makes the cost unknown.
_PRICED_CALLS = frozenset(
    {
        *("function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call"),
        *("apply_patch_call", "mcp_call", "tool_search_call", "clock_call"),
        *("web_search_call", "file_search_call"),
    }
)


class _Incomplete(msgspec.Struct):
    """Why a reply ended early."""

    reason: str | None = None


class _Response(Envelope):
    """A whole reply."""

    output: list[dict[str, Any]]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    tools: Any = None
    tool_usage: dict[str, Any] | None = None


def _read(reply: object) -> ModelReply:
    response = msgspec.convert(reply, _Response)
    said = []
    for item in msgspec.convert(response.output, list[ReplyPart]):
        said += msgspec.convert(item.content, list[ReplyPart]) if item.type == "message" else [item]
    reason = (response.incomplete_details or _Incomplete()).reason or response.status
    read = build_reply(response, said, reason, response.output)
    return _with_tool_fees(read, response) if read.asked or response.tool_usage else read


def _with_tool_fees(read: ModelReply, response: _Response) -> ModelReply:
    calls = [item for item in response.output if str(item.get("type")).endswith("_call")]
    kinds = Counter(item["type"] for item in calls)
    searches = object_at(response.tool_usage or {}, "web_search").get("num_requests")
    if type(searches) is not int:
        searches = sum(map(_is_search, calls))
    offered = {str(tool.get("type")) for tool in objects(response.tools)}
    # The list has one fee for a search, and the preview has another with some models.
    previewed = searches > 0 and any(kind.startswith("web_search_preview") for kind in offered)
    in_container = any(
        object_at(item, "environment").get("type", "local") != "local" for item in calls
    )
    return read.with_fees(
        {"web_searches": searches, "storage_searches": kinds["file_search_call"]},
        unpriced=previewed or in_container or not kinds.keys() <= _PRICED_CALLS,
    )


def _is_search(call: Body) -> bool:
    """Opening a page, or looking in one, has no fee."""
    action = object_at(call, "action").get("type", "search")
    return bool(call["type"] == "web_search_call" and action == "search")


def _assemble(events: Sequence[Body]) -> Body | None:
    """The last event repeats the whole reply."""
    if not any(str(event.get("type")).startswith("response.") for event in events):
        return None
    last = [event for event in events if "response" in event][-1]
    reply = {"object": "response", **last["response"]}
    return reply if last.get("type") in _LAST_EVENTS else {**reply, "status": UNFINISHED}


def _is_last(event: Event) -> bool:
    if isinstance(event.data, str):
        return event.data == "[DONE]"
    return event.data.get("type") in _LAST_EVENTS


def _is_request(body: Body) -> bool:
    if isinstance(body.get("prompt"), dict):
        return True  # a stored prompt brings its own model and input
    return "model" in body and isinstance(body.get("input"), str | list)


def _is_reply(reply: Body) -> bool:
    return reply.get("object") == "response" or {"output", "status", "model"} <= reply.keys()


def _depends_on_server(body: Body) -> bool:
    return (
        server_state.names_held_state(body)
        or server_state.has_hosted_tool(body.get("tools"), _runs_at_home)
        or server_state.points_outside(body.get("input"))
    )


def _runs_at_home(tool: Body) -> bool:
    if tool.get("type") == "namespace":
        return not server_state.has_hosted_tool(tool.get("tools"), _runs_at_home)
    if tool.get("type") == "shell":
        return object_at(tool, "environment").get("type") == "local"
    return tool.get("type") in _RUN_AT_HOME or tool.get("execution") == "client"


def _handles(body: Body) -> Iterator[object]:
    yield body.get("previous_response_id")
    for item in objects(body.get("input")):
        kind = item.get("type")
        # The type of a reference may be left out. Reasoning that is not sent along is looked up.
        if (
            kind == "item_reference"
            or set(item) <= {"id", "type"}
            or (kind == "reasoning" and not (item.get("encrypted_content") or item.get("content")))
        ):
            yield item.get("id")


def _tool_results(body: Body) -> Iterator[ToolResult]:
    for item in objects(body.get("input")):
        if str(item.get("type")).endswith("_call_output"):
            yield ToolResult(str(item.get("call_id")), result_value(item.get("output")))


API = Api(
    name="responses",
    provider="openai",
    path=re.compile(r"/responses/?$"),
    is_request=_is_request,
    parts=lambda body: parts.split_fields(body, _SPLITS),
    depends_on_server=_depends_on_server,
    read=_read,
    handles=_handles,
    labels=LABELS,
    tool_results=_tool_results,
    is_reply=_is_reply,
    assemble=_assemble,
    is_last=_is_last,
)
