"""Finds the answer, and what is known about it, in an application's reply."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.response import (
    SETTING_NAMES,
    Response,
    ToolCall,
    Usage,
    as_passages,
    known_settings,
    tool_arguments,
)
from digline.llm.apis.catalogue import assemble_any, read_any
from digline.llm.apis.inline_reasoning import split_reasoning
from digline.llm.apis.replies import UNFINISHED, ModelReply, read_tool_call
from digline.llm.apis.usage import ReportedUsage, read_usage
from digline.llm.prices.unknown_costs import price_extras
from digline.targets.base import Target
from digline.targets.formats import Stream, decode
from digline.transport.secrets import Secrets

_PATHS = (
    *("output_path", "cost_path", "latency_from_response", "usage_path", "tools_path"),
    *("tool_calls_path", "config_path", "context_path"),
)
_WHOLE = "."
_NOTHING = object()
#: An application may have words of its own for a good end, so only these count against it.
_BROKEN_OFF = (UNFINISHED, "in_progress", "abort", "error", "failed", "cancelled")
_OWN_COUNTS = {"cache_read_tokens", "cache_write_tokens", "thinking_tokens"}
#: How the types end of what else stands in Anthropic's `content` and in OpenAI's `output`.
_NOT_CALLS = ("text", "thinking", "reasoning", "message", "_result", "_output", "_list_tools")


@dataclass(frozen=True, kw_only=True)
class Application(Target):
    """Each path is dotted, as in `choices.0.message.content`, or "." for the whole reply.

    :param output_path: The answer.
    :param cost_path: Dollars.
    :param latency_from_response: Milliseconds, in place of the time that the call took.
    :param usage_path: An object with the fields of `digline.Usage`, or OpenAI's or Anthropic's.
    :param tools_path: A list of tool names.
    :param tool_calls_path: A list of objects with the fields of `digline.ToolCall`, or OpenAI's
        or Anthropic's.
    :param context_path: A list of the passages that were retrieved: texts, or objects with `text`
        and `id`.
    :param config_path: An object with the model's settings.
    :param expect_config: Settings that the reply must report, or the case is an error.
    """

    output_path: str | None = None
    cost_path: str | None = None
    latency_from_response: str | None = None
    usage_path: str | None = None
    tools_path: str | None = None
    tool_calls_path: str | None = None
    context_path: str | None = None
    config_path: str | None = None
    expect_config: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        for key in _PATHS:
            path = getattr(self, key)
            if path not in (None, _WHOLE) and not all(values.text(path, key).split(".")):
                raise UsageError(f"{key} must be a dotted path, such as choices.0.text", key=key)
        if self.output_path is None and any(getattr(self, key) for key in _PATHS):
            raise UsageError(
                "output_path is needed, to find the answer in the reply", key="output_path"
            )
        expected = self.expect_config
        if expected is None:
            return
        if not isinstance(expected, Mapping) or expected.keys() != known_settings(expected).keys():
            raise UsageError(
                f"expect_config gives single values to: {', '.join(SETTING_NAMES)}",
                key="expect_config",
            )
        if self.config_path is None:
            raise UsageError(
                "expect_config needs config_path, to find the settings in the reply",
                key="expect_config",
            )

    @property
    def priced(self) -> bool:
        return self.cost_path is not None

    def read(
        self, body: bytes, latency_ms: float, secrets: Secrets, content_type: str = ""
    ) -> Response:
        try:
            return secrets.noted(self._response(decode(body, content_type), latency_ms))
        except RecursionError:
            sentence = "the reply is nested too deep"
        except RefusedError as exc:
            sentence = exc.sentence
        raise RefusedError(sentence, private=secrets.excerpt(body))

    def _response(self, reply: Any, latency_ms: float) -> Response:
        whole = assemble_any(reply.events) if isinstance(reply, Stream) else reply
        model = read_any(whole)
        found = {
            key: _found(reply, path, key, whole, model)
            for key in _PATHS
            if (path := getattr(self, key))
        }
        if found["output_path"] is None or reply in ({}, [], ""):
            raise RefusedError("the reply has no answer at output_path")
        if "latency_from_response" in found:
            what = "the reply's value at latency_from_response"
            latency_ms = values.number(found["latency_from_response"], what)
        cost, usage = found.get("cost_path"), found.get("usage_path")
        key = "tool_calls_path" if self.tool_calls_path else "tools_path"
        response = Response(
            found["output_path"],
            tool_calls=None if found.get(key) is None else _tool_calls(found[key], key),
            usage=None if usage is None else _usage(usage),
            cost_usd=None if cost is None else values.number(cost, "the value at cost_path"),
            latency_ms=latency_ms,
            config=self._config(found.get("config_path", {})),
            context=as_passages(found.get("context_path"), "the value at context_path"),
        )
        if usage is not None:
            response = price_extras(response, model.metered if model else _metered(usage))
        return _apply_api_rules(response, model) if model else response

    def _config(self, reported: object) -> dict[str, Any]:
        if not isinstance(reported, dict):
            raise RefusedError("the reply's value at config_path must be an object")
        settings = known_settings(reported)
        for key, value in known_settings(self.expect_config or {}).items():
            if settings.get(key) != value:
                raise RefusedError(f"the application's {key} is not the one in expect_config")
        return settings


def _found(reply: Any, path: str, key: str, whole: Any, model: ModelReply | None) -> Any:
    """The value at `path`. A `model`'s reply leaves out a part that it has nothing for."""
    streamed = isinstance(reply, Stream)
    if model and streamed and key in ("tools_path", "tool_calls_path"):
        return model.tool_calls  # its events have each call in fragments
    if model and streamed and key == "usage_path":
        return model.metered.usage and asdict(model.metered.usage)
    value = _in_stream(reply, path, key) if streamed else _at(reply, path)
    if value is _NOTHING and streamed:
        value = _at(whole, path)
    if model and (value is None or value is _NOTHING):
        if key == "output_path" and (model.finish == "refused" or model.asked):
            return model.text
        if key in ("tools_path", "tool_calls_path") and path.endswith("message.tool_calls"):
            return []
    if value is _NOTHING:
        raise RefusedError(f"the reply has nothing at {key}")
    return value


def _at(value: Any, path: str) -> Any:
    for step in path.split(".") if path != _WHOLE else ():
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            return _NOTHING
    return value


def _in_stream(stream: Stream, path: str, key: str) -> Any:
    """Pieces of text, lists of calls and lists of passages are joined. Else the last counts."""
    if key == "output_path" and path == _WHOLE:
        return "".join(stream.texts) if stream.texts else stream.events or None
    found = [_at(event, path) for event in stream.events]
    pieces = [each for each in found if each is not _NOTHING and each is not None]
    if not pieces:
        return _NOTHING
    if key == "output_path" and all(isinstance(each, str) for each in pieces):
        return "".join(pieces)
    if key in ("tools_path", "tool_calls_path", "context_path"):
        return [item for each in pieces for item in (each if isinstance(each, list) else [each])]
    return pieces[-1]


def _apply_api_rules(response: Response, model: ModelReply) -> Response:
    """An application that answers in a model's API is held to that API's rules."""
    if model.finish == "cut" or model.reason in _BROKEN_OFF:
        raise RefusedError("the reply says that it stopped before its end")
    if model.finish == "refused":
        output = model.text if isinstance(response.output, str) else response.output
        return replace(response, output=output, refused=True)
    if not isinstance(response.output, str):
        return response
    answer, reasoning = split_reasoning(response.output, model.model)
    return replace(response, output=answer, metadata={"reasoning": reasoning} if reasoning else {})


def _metered(reported: dict[str, Any]) -> ReportedUsage:
    """What an object of usage says, if it is OpenAI's or Anthropic's."""
    if not reported.keys() & _OWN_COUNTS:
        with contextlib.suppress(msgspec.ValidationError):
            return read_usage(reported)
    return ReportedUsage()


def _usage(reported: object) -> Usage:
    if not isinstance(reported, dict):
        raise RefusedError("the reply's value at usage_path must be an object")
    if usage := _metered(reported).usage:
        return usage
    counts = {
        name: values.count(reported.get(name), f"{name} at usage_path", least=0, most=10**15)
        for name in Usage.__struct_fields__
        if name in ("input_tokens", "output_tokens") or reported.get(name) is not None
    }
    return Usage(**counts)


def _tool_calls(reported: object, key: str) -> list[ToolCall]:
    if not isinstance(reported, list):
        raise RefusedError(f"the reply's value at {key} must be a list")
    return [call for entry in reported if (call := _tool_call(entry, key))]


def _tool_call(entry: Any, key: str) -> ToolCall | None:
    if isinstance(entry, ToolCall):
        return entry
    call = entry if isinstance(entry, dict) else {"tool": entry}
    if "tool" not in call:
        with contextlib.suppress(msgspec.ValidationError):
            if found := read_tool_call(call):
                return found
        if str(call.get("type")).endswith(_NOT_CALLS):
            return None
    tool = values.text(call.get("tool", call.get("name")), f"each tool at {key}")
    arguments = next((call[k] for k in ("arguments", "args", "input") if k in call), None)
    status = None if call.get("status") is None else str(call["status"])
    return ToolCall(tool, tool_arguments(arguments), call.get("result"), status)
