"""What a target returns, and what a check makes of it."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import math
import operator
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct, structs

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.settings.reasoning import REASONING_NAMES, reasoning_settings

LONGEST_ANSWER = 64_000_000

_TEXT_KEYS = ("text", "content", "page_content")

Settings = dict[str, str | int | float | bool]

#: The only model settings that are recorded. Any other key of a `config` could be a secret.
SETTING_NAMES = (
    *("provider", "model", "resolved_model", "max_tokens", "temperature", "top_p", "top_k"),
    *("seed", "region", "base_url", "response_format", "json_mode"),
    *REASONING_NAMES,
)


class Usage(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Token counts."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    thinking_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*map(operator.add, structs.astuple(self), structs.astuple(other)))


class ToolCall(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One step of an agent."""

    tool: str
    arguments: Any = None
    result: Any = None
    status: str | None = None


class Passage(Struct, frozen=True, omit_defaults=True):
    """One passage that an application retrieved."""

    text: str
    id: str | None = None


class Response(Struct, frozen=True, omit_defaults=True):
    """An answer, with what is known about the call that gave it.

    :param output: Text or a JSON value.
    :param input: What was really sent, such as the rendered prompt.
    :param tool_calls: `ToolCall`s, dicts with the same keys, or tool names. None means unknown.
    :param usage: A `Usage`, or a dict with the same keys.
    :param cost_usd: None means unknown, not free.
    :param latency_ms: Defaults to the time that the target took.
    :param config: The model's settings. Only those in `SETTING_NAMES` are kept.
    :param refused: The model or a content filter declined to answer. Checks judge `output` all
        the same, and a case that was answered in the baseline is worse.
    :param context: The passages that were retrieved, best first: texts, or dicts with `text` and
        `id`. None means unknown.
    """

    output: Any
    input: Any = None
    tool_calls: Sequence[ToolCall] | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    config: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    refused: bool = False
    context: Sequence[Passage] | None = None
    #: Set by digline on the answer of a whole conversation: the reply of each turn.
    turns: tuple[Response, ...] = ()

    @property
    def kind(self) -> str:
        """One of text, conversation (a list of messages with a role) and structured."""
        if isinstance(self.output, str):
            return "text"
        turns = self.output if isinstance(self.output, list | tuple) else ()
        if turns and all(isinstance(t, dict) and "role" in t and "content" in t for t in turns):
            return "conversation"
        return "structured"


class Score(Struct, frozen=True):
    """What a check may return in place of a bare bool or float.

    :param value: From 0 to 1.
    :param reason: Why, for the person who reads the failure.
    :param metadata: What the check measured. Numbers and booleans reach agents too.
    :param measured: The quantity behind the score, in the check's `measured_in`.
    :param cost_usd: What judging cost.
    :param usage: The tokens that judging took.
    """

    value: float
    reason: str | None = None
    metadata: dict[str, Any] = {}
    measured: float | None = None
    cost_usd: float | None = None
    usage: Usage | None = None
    #: The answer says nothing that this check could find fault with.
    declined: bool = False


def as_response(returned: object, latency_ms: float | None = None) -> Response:
    """Validate what a target returned, so that it is the same before and after storing."""
    if not isinstance(returned, Response):
        return Response(_output(returned), latency_ms=latency_ms)
    if returned.latency_ms is not None:
        latency_ms = values.number(returned.latency_ms, "a response's latency_ms")
    cost, calls = returned.cost_usd, returned.tool_calls
    if isinstance(calls, list | tuple):
        calls = [ToolCall(call) if isinstance(call, str) else call for call in calls]
    return Response(
        _output(returned.output),
        input=values.plain(returned.input, "a response's input"),
        tool_calls=convert_to(calls, tuple[ToolCall, ...], "a response's tool_calls"),
        usage=convert_to(returned.usage, Usage, "a response's usage"),
        cost_usd=None if cost is None else values.number(cost, "a response's cost_usd"),
        latency_ms=latency_ms,
        config=known_settings(returned.config or {}),
        metadata=convert_to(returned.metadata or {}, dict[str, Any], "a response's metadata"),
        refused=values.flag(returned.refused, "a response's refused"),
        context=as_passages(returned.context, "a response's context"),
    )


def as_passages(given: object, what: str) -> tuple[Passage, ...] | None:
    """Passages as retrievers return them. LangChain's text is `page_content`."""
    if given is None:
        return None
    entries = values.plain([given] if isinstance(given, str) else given, what)
    if not isinstance(entries, list | tuple):
        raise UsageError(f"{what} must be a list of passages")
    passages = []
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {"text": entry}
        id = fields.get("id")
        text = next((fields[key] for key in _TEXT_KEYS if key in fields), None)
        if not isinstance(text, str) or type(id) not in (str, int, type(None)):
            raise UsageError(f"each passage in {what} must be text, or have a text and maybe an id")
        passages.append(Passage(text, None if id is None else str(id)))
    return tuple(passages)


def tool_arguments(given: Any) -> Any:
    """A tool call's arguments, which models write as JSON text. Broken JSON stays text."""
    if isinstance(given, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(given.strip() or "{}")
    return given


def known_settings(config: Mapping[str, Any]) -> Settings:
    """The part of `config` that may be recorded."""
    if not isinstance(config, (dict, Mapping)):
        raise UsageError("a response's config must map names to values")
    kept: Settings = {}
    reasoning = reasoning_settings(config)
    for key in SETTING_NAMES:
        if (value := (reasoning if key in REASONING_NAMES else config).get(key)) is None:
            continue
        if key == "response_format" and isinstance(value, Mapping):
            value = value.get("type")
        if key == "base_url" and isinstance(value, str):
            value = _host(value)
        if type(value) is str:
            kept[key] = value
        elif isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            kept[key] = values.plain(value, "a setting")
    return kept


def _host(url: str) -> str | None:
    """The host and port, unless a stray "@" leaves it open which part is a password."""
    found = re.fullmatch(
        r"(?:\w*:?//)?(?:[^/?#]*@)?((?:[\w.-]+|\[[\w:.]+\])(?::\d+)?)([/?#][^@]*)?", url
    )
    return found[1] if found else None


def convert_to(value: object, shape: Any, what: str) -> Any:
    """`value`, which may be None or made of dicts and lists, as an instance of `shape`."""
    try:
        return None if value is None else msgspec.convert(values.plain(value, what), shape)
    except msgspec.ValidationError as exc:
        raise UsageError(f"{what} has the wrong shape", private=str(exc)) from None


def _is_record(value: object) -> bool:
    """Whether it is an object that stands for a JSON value, as a dataclass or a pydantic model."""
    kind = type(value)
    known = isinstance(value, Struct | enum.Enum) or dataclasses.is_dataclass(kind)
    return known or hasattr(kind, "model_dump")


def _output(output: object) -> Any:
    if type(output) is str and len(output) <= LONGEST_ANSWER:
        return output
    if output is None:
        raise UsageError("the answer is None")
    output = float(output) if isinstance(output, Decimal) else output
    if not (isinstance(output, str | dict | list | tuple | int | float) or _is_record(output)):
        kind = type(output).__name__
        raise UsageError(f"the answer is a {kind}, not text, a JSON value or a digline.Response")
    output = values.plain(output, "the answer")
    characters = 0
    for level in values.levels(output):
        for part in level:
            characters += len(part) if isinstance(part, str) else 1
            if isinstance(part, dict):
                characters += sum(map(len, part))
            elif isinstance(part, float) and not math.isfinite(part):
                raise UsageError("the answer has a number that is NaN or infinite")
    if characters > LONGEST_ANSWER:
        raise UsageError(f"the answer is longer than {LONGEST_ANSWER:,} characters")
    return output
