"""Amazon Bedrock's InvokeModel, whose bodies are in the format of each model's maker."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from digline.core.records.response import Usage
from digline.llm.apis import aws_event_stream, parts, server_state
from digline.llm.apis.base import Api
from digline.llm.apis.framing import Event, Framing
from digline.llm.apis.parts import Body, RequestPart, ToolResult, object_at, objects
from digline.llm.apis.replies import UNFINISHED, Envelope, ModelReply, ReplyPart, build_reply
from digline.llm.apis.usage import Count, ReportedUsage
from digline.llm.apis.vendors import anthropic, bedrock_converse, openai_chat

_GUARDRAIL_VERSION = "x-amzn-bedrock-guardrailversion"
_LATENCY = "x-amzn-bedrock-performanceconfig-latency"
_TIER = "x-amzn-bedrock-service-tier"
#: Bedrock adds this to the last event of a stream.
_METRICS = "amazon-bedrock-invocationMetrics"

# The models that only continue a text: Llama, Mistral, Titan and Command.
_PROMPTS: dict[str, parts.Split] = {
    **dict.fromkeys(("prompt", "inputText", "message", "texts"), parts.plain_input),
    "preamble": parts.system_prompt,
    "textGenerationConfig": parts.settings,
}
_CHOICES = ("outputs", "results", "generations")
_TEXTS = ("generation", "outputText", "text", "completion")
_REASONS = ("stop_reason", "completionReason", "finish_reason")
_WHOLE = ("FINISH", "FINISHED", "COMPLETE", "STOP_CRITERIA_MET")


class _Metrics(msgspec.Struct, rename="camel"):
    input_token_count: Count
    output_token_count: Count = 0


def _format_of(request: Body) -> Api | None:
    """The API whose format a request is in. None for a model that only continues a text."""
    if not isinstance(request.get("messages"), list):
        return None
    if "anthropic_version" in request:
        return anthropic.API
    contents = [block for m in objects(request["messages"]) for block in objects(m.get("content"))]
    is_nova = contents and not any("type" in block for block in contents)
    return bedrock_converse.API if is_nova else openai_chat.API


def _read(reply: object) -> ModelReply:
    body = msgspec.convert(reply, dict)
    read = _read_in_its_format(body)
    if read.metered.usage or _METRICS not in body:
        return read
    counts = msgspec.convert(body[_METRICS], _Metrics)
    usage = Usage(counts.input_token_count, counts.output_token_count)
    return replace(read, metered=ReportedUsage(usage))


def _read_in_its_format(body: Body) -> ModelReply:
    if "stopReason" in body:
        return bedrock_converse.API.read(body)
    if "choices" in body:
        return openai_chat.API.read(body)
    if isinstance(body.get("content"), list):
        # Only the id in the URL tells which of a model's prices applies.
        return replace(anthropic.API.read(body), model=None)
    if vectors := body.get("embedding") or body.get("embeddings"):
        return ModelReply("", vectors=(vectors,))
    text, reason = _completion(body)
    if text is None:
        raise msgspec.ValidationError("the reply has no text")
    return build_reply(
        Envelope(), [ReplyPart("text", text)], "" if reason in _WHOLE else reason, ()
    )


def _completion(body: Body) -> tuple[str | None, str | None]:
    """The text and the finish reason of a reply, or of an event, that only continues a text."""
    choice = next((each for key in _CHOICES for each in objects(body.get(key))), body)
    text, reason = (
        next((choice[key] for key in keys if isinstance(choice.get(key), str)), None)
        for keys in (_TEXTS, _REASONS)
    )
    return text, reason


def _assemble(events: Sequence[Body]) -> Body | None:
    metrics = next(({_METRICS: event[_METRICS]} for event in events if _METRICS in event), {})
    for api in (anthropic.API, bedrock_converse.API, openai_chat.API):
        if whole := api.assemble(events):
            return {**whole, **metrics}
    pieces = [_completion(event) for event in events]
    if all(text is None for text, _ in pieces):
        return None
    reason = next((reason for _, reason in reversed(pieces) if reason), UNFINISHED)
    return {"text": "".join(text or "" for text, _ in pieces), "stop_reason": reason, **metrics}


def _parse_chunks(body: bytes) -> list[Event]:
    """Each frame holds one of the model's own events, in base64."""
    events = []
    for event in aws_event_stream.parse(body):
        if isinstance(event.data, dict) and "chunk" in event.data:
            inner = base64.b64decode(event.data["chunk"]["bytes"])
            events.append(Event(None, msgspec.json.decode(inner, type=dict)))
        else:
            events.append(event)
    return events


def _render_chunk(event: Event) -> bytes:
    inner = base64.b64encode(msgspec.json.encode(event.data)).decode()
    return aws_event_stream.render(Event(None, {"chunk": {"bytes": inner}}))


def _parts(body: Body) -> Iterable[RequestPart]:
    api = _format_of(body)
    return api.parts(body) if api else parts.split_fields(body, _PROMPTS)


def _depends_on_server(body: Body) -> bool:
    if _GUARDRAIL_VERSION in body and bedrock_converse.is_draft(body[_GUARDRAIL_VERSION]):
        return True
    if bedrock_converse.STORED_PROMPT.search(str(body.get("model"))):
        return True
    api = _format_of(body)
    return api.depends_on_server(body) if api else server_state.points_outside(body)


def _has_uncounted_fee(body: Body) -> bool:
    """A guardrail's fee, or a tier whose price the reply's body does not tell."""
    is_standard = body.get(_LATENCY) != "optimized" and body.get(_TIER, "default") == "default"
    return _GUARDRAIL_VERSION in body or not is_standard


def _settings(body: Body) -> Mapping[str, Any]:
    if api := _format_of(body):
        return api.settings(body)
    own = object_at(body, "textGenerationConfig") or body
    most = own.get("max_gen_len") or own.get("maxTokenCount") or own.get("max_tokens")
    return {**own, "max_tokens": most}


def _tool_results(body: Body) -> Iterable[ToolResult]:
    api = _format_of(body)
    return api.tool_results(body) if api else ()


API = Api(
    name="invoke",
    provider="bedrock",
    path=re.compile(bedrock_converse.MODEL_IN_PATH + "/invoke(-with-response-stream)?$"),
    is_request=lambda body: True,
    parts=_parts,
    depends_on_server=_depends_on_server,
    read=_read,
    handles=anthropic.API.handles,
    header_fields=(_GUARDRAIL_VERSION, _LATENCY, _TIER),
    settings=_settings,
    tool_results=_tool_results,
    embeds=lambda model: "embed" in model,
    has_uncounted_fee=_has_uncounted_fee,
    framing=Framing(aws_event_stream.CONTENT_TYPE, _parse_chunks, _render_chunk),
    assemble=_assemble,
    is_last=lambda event: _METRICS in event.data,
    owes_usage=lambda body: True,
    usage_in_headers=("x-amzn-bedrock-input-token-count", "x-amzn-bedrock-output-token-count"),
)
