"""Finds the answer, and what is known about it, in an application's JSON reply."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from digline.calls.secrets import Secrets
from digline.core import values
from digline.core.refusal import RefusedError, UsageError
from digline.core.response import (
    SETTING_NAMES,
    Response,
    ToolCall,
    Usage,
    known_settings,
    tool_arguments,
)
from digline.targets.base import Target

_PATHS = (
    *("output_path", "cost_path", "latency_from_response", "usage_path", "tools_path"),
    *("tool_calls_path", "config_path"),
)
_WHOLE = "."


@dataclass(frozen=True, kw_only=True)
class Application(Target):
    """Each path is dotted, as in `choices.0.message.content`, or "." for the whole reply.

    :param output_path: The answer.
    :param cost_path: Dollars.
    :param latency_from_response: Milliseconds, in place of the time that the call took.
    :param usage_path: An object with the fields of `digline.Usage`.
    :param tools_path: A list of tool names.
    :param tool_calls_path: A list of objects with the fields of `digline.ToolCall`.
    :param config_path: An object with the model's settings.
    :param expect_config: Settings that the reply must report, or the case is an error.
    """

    output_path: str | None = None
    cost_path: str | None = None
    latency_from_response: str | None = None
    usage_path: str | None = None
    tools_path: str | None = None
    tool_calls_path: str | None = None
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

    def read(self, body: bytes, latency_ms: float, secrets: Secrets) -> Response:
        try:
            return self._response(json.loads(body), latency_ms, secrets)
        except (ValueError, RecursionError):
            sentence = "the reply is not JSON"
        except RefusedError as exc:
            sentence = exc.sentence
        raise RefusedError(sentence, private=secrets.excerpt(body))

    def _response(self, reply: Any, latency_ms: float, secrets: Secrets) -> Response:
        found = {key: _at(reply, path, key) for key in _PATHS if (path := getattr(self, key))}
        config = self._config(found.get("config_path", {}))
        found = {key: secrets.clean(value) for key, value in found.items()}
        if found["output_path"] is None or reply in ({}, []):
            raise RefusedError("the reply has no answer at output_path")
        if "latency_from_response" in found:
            what = "the reply's value at latency_from_response"
            latency_ms = values.number(found["latency_from_response"], what)
        cost, usage = found.get("cost_path"), found.get("usage_path")
        key = "tool_calls_path" if self.tool_calls_path else "tools_path"
        return Response(
            found["output_path"],
            tool_calls=None if found.get(key) is None else _tool_calls(found[key], key),
            usage=None if usage is None else _usage(usage),
            cost_usd=None if cost is None else values.number(cost, "the value at cost_path"),
            latency_ms=latency_ms,
            config=secrets.clean(config),
        )

    def _config(self, reported: object) -> dict[str, Any]:
        if not isinstance(reported, dict):
            raise RefusedError("the reply's value at config_path must be an object")
        settings = known_settings(reported)
        for key, value in known_settings(self.expect_config or {}).items():
            if settings.get(key) != value:
                raise RefusedError(f"the application's {key} is not the one in expect_config")
        return settings


def _at(value: Any, path: str, key: str) -> Any:
    for step in path.split(".") if path != _WHOLE else ():
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            raise RefusedError(f"the reply has nothing at {key}") from None
    return value


def _usage(reported: object) -> Usage:
    if not isinstance(reported, dict):
        raise RefusedError("the reply's value at usage_path must be an object")
    counts = {
        name: values.count(reported.get(name), f"{name} at usage_path", least=0, most=10**15)
        for name in Usage.__struct_fields__
        if name in ("input_tokens", "output_tokens") or reported.get(name) is not None
    }
    return Usage(**counts)


def _tool_calls(reported: object, key: str) -> list[ToolCall]:
    if not isinstance(reported, list):
        raise RefusedError(f"the reply's value at {key} must be a list")
    calls = []
    for entry in reported:
        call = entry if isinstance(entry, dict) else {"tool": entry}
        tool = values.text(call.get("tool"), f"each tool at {key}")
        status = None if call.get("status") is None else str(call["status"])
        calls.append(
            ToolCall(tool, tool_arguments(call.get("arguments")), call.get("result"), status)
        )
    return calls
