"""Fills in what a target did not report about its answer, from the model calls that it made."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.model_calls import ModelCall, bill_of, in_doubt
from digline.core.records.response import (
    Response,
    Settings,
    ToolCall,
    known_settings,
)
from digline.core.records.settings.reasoning import reasoning_settings
from digline.llm.apis.catalogue import api_named
from digline.llm.apis.replies import ModelReply
from digline.llm.replay.call_replies import reply_of

#: The fields of a request that are settings, with the setting's name.
_NUMBERS = {
    **{name: name for name in ("temperature", "top_p", "top_k", "seed", "max_tokens")},
    **dict.fromkeys(
        ("max_completion_tokens", "max_output_tokens", "maxOutputTokens"), "max_tokens"
    ),
    "topP": "top_p",
    "topK": "top_k",
}
_FORMATS = ("text", "json_object", "json_schema")


def add_observed_usage(answer: Response, calls: Sequence[ModelCall]) -> Response:
    """`answer` with its tokens, cost, settings and tool calls. What it has already stays."""
    if not (billed := [call for call in calls if call.billed]):
        return answer
    bill = bill_of(billed)
    asked = list(filter(_answers, billed))
    replies = list(map(_tools_and_model, asked))
    config, tool_calls = answer.config, answer.tool_calls
    # A provider target says all that it means to, and a stated model may not be the last one.
    if asked and "provider" not in config and config.get("model") in (None, asked[-1].model):
        config = {**_settings(asked[-1], replies[-1]), **config}
    if asked and tool_calls is None and None not in replies:
        with contextlib.suppress(UsageError):  # arguments that are nested too deep to store
            tool_calls = tuple(_tool_calls(asked, list(filter(None, replies))))
    return replace(
        answer,
        tool_calls=tool_calls,
        usage=answer.usage or bill.usage,
        cost_usd=bill.cost_usd if answer.cost_usd is None else answer.cost_usd,
        config=config,
    )


def without_partial_totals(answer: Response, calls: Sequence[Sequence[ModelCall]]) -> Response:
    """A conversation's `answer` without the totals to which a turn in doubt adds nothing.

    :param calls: Those of each turn.
    """
    doubted = [turn for turn, made in zip(answer.turns, calls, strict=True) if in_doubt(made)]
    if any(turn.tool_calls is None for turn in doubted):
        answer = replace(answer, tool_calls=None)
    return replace(answer, usage=None) if any(turn.usage is None for turn in doubted) else answer


def with_recorded_time(answer: Response, skipped_ms: float, took_ms: float) -> Response:
    """`answer` as slow as it would have been had its replayed calls gone out.

    A latency above the `took_ms` that the target ran for was not read from a clock, and stays.
    """
    if not skipped_ms or answer.latency_ms is None or answer.latency_ms > took_ms:
        return answer
    return replace(answer, latency_ms=round(answer.latency_ms + skipped_ms, 3))


def _tools_and_model(call: ModelCall) -> ModelReply | None:
    """The reply, as far as it tells which tools were asked for and which model answered."""
    return ModelReply("", model=call.resolved_model) if call.calls_no_tool else reply_of(call)


def _answers(call: ModelCall) -> bool:
    api = api_named(call.api)
    return api is not None and not api.embeds(call.model or "")


def _settings(call: ModelCall, reply: ModelReply | None) -> Settings:
    api = api_named(call.api)
    body = api.settings(_body(call)) if api else {}
    settings: dict[str, Any] = {
        "provider": api.provider if api else None,
        "model": call.model,
        "resolved_model": reply.model if reply else None,
    }
    # Settings are shown to agents, so no other text is taken from a request.
    for field, value in body.items():
        if field in _NUMBERS and type(value) in (int, float):
            settings[_NUMBERS[field]] = value
    if isinstance(wanted := body.get("response_format"), dict) and wanted.get("type") in _FORMATS:
        settings["response_format"] = wanted["type"]
    return known_settings({**settings, **reasoning_settings(body)})


def _tool_calls(calls: Sequence[ModelCall], replies: Sequence[ModelReply]) -> Iterator[ToolCall]:
    """What the model asked for. A result is in the next request that has one under that id."""
    if not any(reply.asked for reply in replies):
        return
    sent = [_results(call) for call in calls]
    for place, reply in enumerate(replies):
        left = Counter(each.id for each in reply.asked)
        for each in reply.asked:
            results = next((found[each.id] for found in sent[place + 1 :] if each.id in found), [])
            # Some servers use an id again, so this reply's results are the last ones under it.
            result, status = None, None
            if left[each.id] <= len(results):
                result, status = results[-left[each.id]]
            left[each.id] -= 1
            arguments, result = values.plain([each.call.arguments, result], "a tool call")
            yield ToolCall(each.call.tool, arguments, result, status)


def _results(call: ModelCall) -> dict[str, list[tuple[Any, str | None]]]:
    """The result and the status of each tool call in a conversation, by the call's id."""
    found: dict[str, list[tuple[Any, str | None]]] = defaultdict(list)
    api = api_named(call.api)
    for sent in api.tool_results(_body(call)) if api else ():
        found[sent.id].append((sent.result, sent.status))
    return found


def _body(call: ModelCall) -> dict[str, Any]:
    try:
        return dict(msgspec.json.decode(call.request or "{}"))
    except (ValueError, RecursionError):  # hiding a key may have broken it
        return {}
