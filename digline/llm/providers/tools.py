"""A tool that digline runs for a model: a Python function, or a canned result."""

from __future__ import annotations

import contextlib
import copy
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import ToolCall
from digline.core.records.templates import field_of, is_field
from digline.transport.routines import wait_for

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One entry of a provider target's `tools`.

    :param function: Sync or async. It takes the arguments by name, and `case` if it has that
        parameter. The name, the description and the parameters default to its own.
    :param result: In place of a function: any JSON value, or one of the case's, such as
        `case.metadata.order`.
    :param parameters: A JSON Schema for the arguments.
    """

    name: str = ""
    description: str = ""
    parameters: Mapping[str, Any] | None = None
    function: Callable[..., Any] | None = None
    result: Any = None

    def __post_init__(self) -> None:
        if (self.function is None) == (self.result is None):
            raise UsageError("a tool needs either a function or a result", key="tools")
        if self.function is not None:
            if not callable(self.function):
                raise UsageError("a tool's function must be a function", key="function")
            named = getattr(self.function, "func", self.function)
            self._default("name", getattr(named, "__name__", ""))
            self._default("description", inspect.getdoc(named) or "")
            self._default("parameters", self.parameters or _schema_of(self.function, self.name))
        self._default("parameters", {"type": "object", "properties": {}})
        values.plain(self.result, "result")
        if not (isinstance(self.name, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name)):
            raise UsageError("a tool's name must be 1 to 64 letters, digits, _ or -", key="name")
        if not isinstance(self.description, str):
            raise UsageError("a tool's description must be text", key="description")
        if not isinstance(self.parameters, Mapping) or self.parameters.get("type") != "object":
            sentence = 'a tool\'s parameters must be a JSON Schema with the type "object"'
            raise UsageError(sentence, key="parameters")

    def _default(self, key: str, value: object) -> None:
        if not getattr(self, key):
            object.__setattr__(self, key, value)

    def canned(self, case: Case, owner: object = None) -> Any:
        if not (isinstance(self.result, str) and is_field(self.result)):
            return self.result
        try:
            return field_of(case, self.result)
        except KeyError:
            sentence = f"the result of tool {self.name} names a value that case {case.id} lacks"
            raise UsageError(sentence, key="tools", owner=owner, private=self.result) from None

    def run(self, call: ToolCall, case: Case) -> ToolCall:
        """`call` with its result. Arguments that do not fit are the model's mistake, to be told."""
        if not isinstance(call.arguments, dict):
            return failed_tool_call(call, "the arguments must be a JSON object")
        if self.function is None:
            result = self.canned(case)
        else:
            try:
                arguments = _fitted(self.function, call.arguments, case)
            except (TypeError, msgspec.ValidationError) as exc:
                return failed_tool_call(call, f"the arguments do not fit: {exc}")
            result = self.function(**arguments)
            if inspect.isawaitable(result):
                result = wait_for(result)
        result = values.plain(result, f"the result of tool {self.name}")
        return ToolCall(call.tool, call.arguments, result, "success")


def as_tools(given: object) -> tuple[Tool, ...]:
    """Each entry is a function, or a mapping with the fields of `Tool`."""
    if not isinstance(given, list | tuple):
        raise UsageError("tools must be a list", key="tools")
    tools = tuple(map(_as_tool, given))
    if len({tool.name for tool in tools}) < len(tools):
        raise UsageError("two tools have the same name", key="tools")
    return tools


def failed_tool_call(call: ToolCall, why: str) -> ToolCall:
    return ToolCall(call.tool, call.arguments, f"error: {why}", "error")


def _as_tool(entry: Any) -> Tool:
    if isinstance(entry, Tool):
        return entry
    if not isinstance(entry, Mapping):
        return Tool(function=entry)
    if not entry.keys() <= Tool.__dataclass_fields__.keys():
        raise UsageError(f"a tool's keys are {', '.join(Tool.__dataclass_fields__)}", key="tools")
    return Tool(**entry)


def _types_of(function: Callable[..., Any]) -> dict[str, tuple[Any, bool]]:
    """For each parameter that a model fills: its type, and whether it is required."""
    return {
        name: (
            Any if each.annotation is each.empty else each.annotation,
            each.default is each.empty,
        )
        for name, each in inspect.signature(function, eval_str=True).parameters.items()
        if each.kind in _NAMED and name != "case"
    }


def _schema_of(function: Callable[..., Any], name: str) -> dict[str, Any]:
    try:
        types = _types_of(function)
        schemas, shared = msgspec.json.schema_components([kind for kind, _ in types.values()])
    except (NameError, TypeError, ValueError) as exc:
        sentence = f"the type hints of tool {name} make no JSON Schema: give its parameters"
        raise UsageError(sentence, cause=exc, key="tools") from None
    schema = {
        "type": "object",
        "properties": dict(zip(types, schemas, strict=True)),
        "required": [name for name, (_, required) in types.items() if required],
    }
    return {**schema, "$defs": shared} if shared else schema


def _fitted(function: Callable[..., Any], arguments: dict[str, Any], case: Case) -> dict[str, Any]:
    """A copy of the arguments, in the types of the function's hints."""
    signature = inspect.signature(function)
    fitted: dict[str, Any] = copy.deepcopy(arguments)
    with contextlib.suppress(NameError):  # a hint that only a type checker can read
        for name, (kind, _) in _types_of(function).items():
            if name in fitted:
                with contextlib.suppress(TypeError):  # a type that msgspec does not know
                    fitted[name] = msgspec.convert(
                        fitted[name], kind, strict=False, dec_hook=_model
                    )
    if "case" in signature.parameters:
        fitted["case"] = case
    signature.bind(**fitted)
    return fitted


def _model(kind: Any, value: Any) -> Any:
    """A pydantic model validates itself."""
    return kind.model_validate(value) if hasattr(kind, "model_validate") else value
